package httpapi

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// replySchema answers with as much of the schema of the path's table as the caller may see.
func (r *request) replySchema(schema *config.Schema, err error) error {
	policy := r.user.Policy(r.table.Raw)
	if err != nil || policy == nil {
		return r.reply(schema, err)
	}
	for _, name := range policy.Hidden {
		if !slices.ContainsFunc(schema.Fields, func(f config.Field) bool { return strings.EqualFold(f.Name, name) }) {
			return refusal.Forbidden.Errorf("your access rule does not fit table %s", r.table.Raw)
		}
	}
	return r.reply(limitedSchema(schema, policy))
}

// The keys that a limited reader is shown. Any other, such as a transform or a description, may speak of a hidden column.
var (
	shownOfSchema = []string{"schemaName", "enableColumnBasedNullHandling"}
	shownOfField  = []string{
		"name", "dataType", "fieldType", "singleValueField", "notNull", "defaultNullValue", "maxLength", "format", "granularity",
		"precision", "scale", "required",
	}
)

func limitedSchema(schema *config.Schema, policy *engine.Policy) (object, error) {
	whole, err := asObject(schema)
	if err != nil {
		return nil, err
	}
	hidden := func(name string) bool {
		field := schema.Field(name)
		return field == nil || policy.Hides(field.Name, field.NameHistory)
	}
	limited := pick(whole, shownOfSchema)
	for _, section := range []string{"dimensionFieldSpecs", "metricFieldSpecs", "dateTimeFieldSpecs"} {
		specs, _ := whole[section].([]any)
		var visible []object
		for _, spec := range specs {
			field, _ := spec.(object)
			if name, _ := field["name"].(string); !hidden(name) {
				visible = append(visible, pick(field, shownOfField))
			}
		}
		if visible != nil {
			limited[section] = visible
		}
	}
	if len(schema.PrimaryKey) > 0 && !slices.ContainsFunc(schema.PrimaryKey, hidden) {
		limited["primaryKeyColumns"] = schema.PrimaryKey
	}
	if order, ok := whole["columnOrder"].([]any); ok {
		limited["columnOrder"] = slices.DeleteFunc(order, func(column any) bool {
			name, _ := column.(string)
			return hidden(name)
		})
	}
	return limited, nil
}

func pick(from object, keys []string) object {
	picked := object{}
	for _, key := range keys {
		if value, ok := from[key]; ok {
			picked[key] = value
		}
	}
	return picked
}

// asObject returns a copy of a schema's JSON, with its numbers as they were written.
func asObject(schema *config.Schema) (fields object, err error) {
	text, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&fields)
	return fields, err
}
