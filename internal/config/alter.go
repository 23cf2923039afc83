package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
)

// Alteration changes a schema together with the configs of its tables, as ALTER TABLE does. Each step replaces the
// documents with edited copies, so the result is what the API would store. Whether they fit each other is left to
// Table.Validate.
type Alteration struct {
	Schema *Schema
	Tables []*Table
}

// Column returns the column with a name in any case, or nil.
func (a *Alteration) Column(name string) *Field {
	i := slices.IndexFunc(a.Schema.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		return nil
	}
	return &a.Schema.Fields[i]
}

func (a *Alteration) existing(name string) (*Field, error) {
	field := a.Column(name)
	if field == nil {
		return nil, fmt.Errorf("table %s has no column %s", a.Schema.Name, name)
	}
	return field, nil
}

// AddColumn adds a column after the others. section is the key of the schema under which its entry belongs.
func (a *Alteration) AddColumn(section string, spec map[string]any) error {
	name := textOf(spec["name"])
	if a.Column(name) != nil {
		return fmt.Errorf("table %s already has a column %s", a.Schema.Name, a.Column(name).Name)
	}
	var order []string
	for _, field := range a.Schema.Fields {
		order = append(order, field.Name)
	}
	doc := a.Schema.document()
	a.releaseField(doc, name)
	setIdentity(spec, name, a.Schema.unusedIdentity(name))
	doc[section] = append(listOf(doc[section]), spec)
	setTexts(doc, orderKey, append(order, name))
	return a.setSchema(doc)
}

// releaseField lets a column take a name that a renamed one still answers to. A stream's field is never taken.
func (a *Alteration) releaseField(doc schemaDocument, name string) {
	streamed := slices.ContainsFunc(a.Tables, func(t *Table) bool { return t.Stream != nil })
	for _, spec := range doc.columns() {
		replaceTexts(spec, formerKey, renaming{from: name}.name)
		if spec[sourceKey] == name && !streamed {
			delete(spec, sourceKey)
		}
	}
}

// DropColumn drops a column, with its indexes, its transform and its part in star-trees.
func (a *Alteration) DropColumn(name string) error {
	field, err := a.existing(name)
	if err != nil {
		return err
	}
	if err := a.checkDrop(field); err != nil {
		return fmt.Errorf("column %s cannot be dropped: %w", field.Name, err)
	}
	doc := a.Schema.document()
	doc[droppedKey] = append(listOf(doc[droppedKey]), field.Identity())
	return a.follow(doc, renaming{from: field.Name})
}

func (a *Alteration) checkDrop(field *Field) error {
	if len(a.Schema.Fields) == 1 {
		return fmt.Errorf("it is the only one of table %s", a.Schema.Name)
	}
	if slices.Contains(a.Schema.PrimaryKey, field.Name) {
		return fmt.Errorf("it is in the primary key of %s", a.Schema.Name)
	}
	for _, t := range a.Tables {
		role := t.roleOf(field.Name)
		if role != "" {
			return fmt.Errorf("it is %s of %s", role, t.NameWithType())
		}
		// An expression can go on reading a plain column as the field of that name.
		reader := t.readerOf(a.Schema, field.Name)
		if reader != "" && (field.Source() != field.Name || t.computes(a.Schema, field.Name)) {
			return fmt.Errorf("%s of %s reads it", reader, t.NameWithType())
		}
	}
	return nil
}

// roleOf names what a table needs a column for, or returns "".
func (t *Table) roleOf(column string) string {
	switch {
	case column == t.TimeColumn:
		return "the time column"
	case t.Upsert != nil && slices.Contains(t.Upsert.Comparison, column):
		return "a comparison column"
	case t.Upsert != nil && column == t.Upsert.DeleteColumn:
		return "the deleteRecordColumn"
	case t.Upsert != nil && column == t.Upsert.OutOfOrderColumn:
		return "the outOfOrderRecordColumn"
	case t.Dedup != nil && column == t.Dedup.TimeColumn:
		return "the dedupTimeColumn"
	case t.ReplicaGroups != nil && column == t.ReplicaGroups.PartitionColumn:
		return "the partitionColumn"
	}
	return ""
}

// readerOf names an expression that reads a field, or returns "".
func (t *Table) readerOf(schema *Schema, field string) string {
	if t.Ingestion.Filter != nil && slices.Contains(t.Ingestion.Filter.Inputs, field) {
		return "the filter"
	}
	transforms, _ := t.Transforms(schema) // Validate reports a cycle
	for _, transform := range transforms {
		if slices.Contains(transform.Inputs, field) {
			return "the transform of " + transform.Column
		}
	}
	for _, aggregation := range t.Ingestion.Aggregations {
		if slices.Contains(aggregation.Inputs, field) {
			return "the aggregation of " + aggregation.Column
		}
	}
	return ""
}

func (t *Table) computes(schema *Schema, column string) bool {
	transforms, _ := t.Transforms(schema)
	return slices.ContainsFunc(transforms, func(transform Transform) bool { return transform.Column == column })
}

// RenameColumn renames a column wherever the documents name it. It keeps its identity, and its field in a stream.
func (a *Alteration) RenameColumn(name, to string) error {
	field, err := a.existing(name)
	if err != nil || field.Name == to {
		return err
	}
	if err := a.checkRename(field, to); err != nil {
		return fmt.Errorf("column %s cannot be renamed to %s: %w", field.Name, to, err)
	}
	doc := a.Schema.document()
	spec := doc.column(field.Name)
	spec[idKey], spec[sourceKey] = field.Identity(), field.Source()
	if field.Name != field.Source() {
		spec[formerKey] = append(listOf(spec[formerKey]), field.Name)
	}
	if !slices.Contains(field.NameHistory, field.Name) {
		spec[historyKey] = append(listOf(spec[historyKey]), field.Name)
	}
	a.releaseField(doc, to)
	if field.Source() == to {
		delete(spec, sourceKey)
	}
	return a.follow(doc, renaming{field.Name, to})
}

func (a *Alteration) checkRename(field *Field, to string) error {
	if to == "" {
		return fmt.Errorf("every column of %s needs a name", a.Schema.Name)
	}
	other := a.Column(to)
	if other != nil && other != field {
		return fmt.Errorf("table %s already has a column %s", a.Schema.Name, other.Name)
	}
	for _, t := range a.Tables {
		reader := t.readerOf(a.Schema, to)
		if reader != "" && to != field.Source() {
			return fmt.Errorf("%s of %s reads another field of that name", reader, t.NameWithType())
		}
	}
	return nil
}

// follow applies a renaming to doc, which becomes the schema, and to the configs.
func (a *Alteration) follow(doc schemaDocument, r renaming) error {
	if err := r.applyToSchema(doc); err != nil {
		return err
	}
	if err := a.setSchema(doc); err != nil {
		return err
	}
	return a.editTables(r.applyToTable)
}

func (a *Alteration) setSchema(doc schemaDocument) error {
	schema, err := doc.parse()
	if err == nil {
		a.Schema = schema
	}
	return err
}

func (a *Alteration) editTables(edit func(t *Table, doc map[string]any) error) (err error) {
	a.Tables = slices.Clone(a.Tables)
	for i, t := range a.Tables {
		doc := t.document()
		if err := edit(t, doc); err != nil {
			return err
		}
		if a.Tables[i], err = reread(doc); err != nil {
			return err
		}
	}
	return nil
}

// within reports whether a change of one half concerns a table. Without a type, it concerns both.
func (t *Table) within(half TableType) bool { return half == "" || half == t.Type }

// Reconfigure has edit change the JSON of a half's config as a client of the API could: it sees no secrets, and may
// not send them to another host, or change what stored rows depend on. nodeDialect is as for Table.WithDialect.
func (a *Alteration) Reconfigure(half TableType, nodeDialect string, edit func(doc map[string]any) error) error {
	a.Tables = slices.Clone(a.Tables)
	for i, old := range a.Tables {
		if !old.within(half) {
			continue
		}
		doc := old.Redacted()
		if err := edit(doc); err != nil {
			return err
		}
		t, err := reread(doc)
		if err == nil {
			t, err = t.KeepSecrets(old)
		}
		if err == nil {
			t, err = t.WithDialect(old, nodeDialect)
		}
		if err == nil {
			err = t.CheckUpdate(old)
		}
		if err != nil {
			return err
		}
		a.Tables[i] = t
	}
	return nil
}

// WidenColumn gives a column a type that holds all of its values, and the most characters that it may have, if any.
func (a *Alteration) WidenColumn(name string, to format.Type, multi bool, maxLength int) error {
	field, err := a.existing(name)
	if err != nil {
		return err
	}
	if err := a.checkWiden(field, to, multi, maxLength); err != nil {
		return fmt.Errorf("column %s cannot change from %s to %s: %w", field.Name, field.Type, to, err)
	}
	doc := a.Schema.document()
	spec := doc.column(field.Name)
	spec["dataType"] = to.String()
	if field.Default.Type == format.Float && to == format.Double { // whose digits would be read as another number
		spec["defaultNullValue"] = fmt.Sprint(field.Default.Float)
	}
	if maxLength > 0 {
		spec["maxLength"] = maxLength
	} else if field.MaxLength > 0 {
		delete(spec, "maxLength")
		delete(spec, "maxLengthExceedStrategy")
	}
	return a.setSchema(doc)
}

func (a *Alteration) checkWiden(field *Field, to format.Type, multi bool, maxLength int) error {
	// Only INT and LONG are held alike, so that keys and counts of time stay what they are.
	heldAlike := field.Type == format.Int && to == format.Long
	switch {
	case multi != field.Multi:
		return errors.New("it cannot change between single values and lists")
	case maxLength > 0 && (field.MaxLength == 0 || maxLength < field.MaxLength):
		return fmt.Errorf("its values may be longer than %d", maxLength)
	case to == field.Type:
		return nil
	case !field.Type.WidensTo(to):
		return fmt.Errorf("%s does not hold every %s exactly", to, field.Type)
	case field.Role == format.DateTime && !heldAlike:
		return errors.New("it holds times, and so can only go from INT to LONG")
	case slices.Contains(a.Schema.PrimaryKey, field.Name) && !heldAlike:
		return errors.New("it is in the primary key, and so can only go from INT to LONG")
	}
	if slices.Contains(a.Schema.PrimaryKey, field.Name) {
		return nil
	}
	// What stands for a null there would change, and be compared differently by a replica that has restarted since.
	for _, t := range a.Tables {
		upsertOrder := t.Upsert != nil && slices.Contains(t.Upsert.Comparison, field.Name)
		dedupOrder := t.Dedup != nil && t.Dedup.MetadataTTL > 0 && t.Dedup.TimeColumn == field.Name
		if upsertOrder || dedupOrder {
			return fmt.Errorf("it orders the rows of a key in %s", t.NameWithType())
		}
	}
	return nil
}
