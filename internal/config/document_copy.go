package config

import (
	"encoding/json"
)

// schemaDocument is a copy of a schema's JSON, for editing.
type schemaDocument map[string]any

func (s *Schema) document() schemaDocument {
	fields, _ := mapTexts("", "", s.json, func(_, _, text string) string { return text }).(map[string]any)
	return fields
}

func (d schemaDocument) parse() (*Schema, error) {
	data, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	return ParseSchema(data)
}

// columns returns the entry of each column.
func (d schemaDocument) columns() (specs []map[string]any) {
	for _, section := range sections {
		specs = append(specs, objectsAt(d, section.key+"/*")...)
	}
	return specs
}

func (d schemaDocument) column(name string) map[string]any {
	for _, spec := range d.columns() {
		if textOf(spec["name"]) == name {
			return spec
		}
	}
	return nil
}

// Renamed returns the schema of a table that is given another name.
func (s *Schema) Renamed(name string) (*Schema, error) {
	doc := s.document()
	doc["schemaName"] = name
	return doc.parse()
}

// Renamed returns the config of a table that is given another name.
func (t *Table) Renamed(name string) (*Table, error) {
	doc := t.document()
	doc["tableName"] = JoinName(name, t.Type)
	for _, segments := range objectsAt(doc, "segmentsConfig") {
		if segments["schemaName"] != nil {
			segments["schemaName"] = name
		}
	}
	return reread(doc)
}

// document returns a copy of the config's JSON, for editing.
func (t *Table) document() map[string]any {
	return t.rewrite(func(_, _, text string) string { return text })
}

// reread parses an edited config, whose lists and numbers may be of any Go type.
func reread(doc map[string]any) (*Table, error) {
	data, err := json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	return ParseTable(data)
}
