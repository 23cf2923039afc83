package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// A schema records what ALTER TABLE has done to it under these keys, which Pinot's schemas lack.
const (
	idKey      = "columnId"       // of a column: format.Field.ID
	sourceKey  = "sourceField"    // of a column: Field.SourceField
	formerKey  = "formerNames"    // of a column: Field.FormerNames
	historyKey = "nameHistory"    // of a column: Field.NameHistory
	droppedKey = "droppedColumns" // of the schema: format.Schema.Dropped
)

// Source returns the field of a stream's messages that fills the column.
func (f *Field) Source() string { return cmp.Or(f.SourceField, f.Name) }

// IdentityOf returns the identity of the column with exactly this name, or else the name.
func (s *Schema) IdentityOf(name string) string {
	field := s.Field(name)
	if field == nil {
		return name
	}
	return field.Identity()
}

// NameHistories returns the NameHistory of each column that has one, by its present name.
func (s *Schema) NameHistories() (histories map[string][]string) {
	for _, field := range s.Fields {
		if len(field.NameHistory) == 0 {
			continue
		}
		if histories == nil {
			histories = map[string][]string{}
		}
		histories[field.Name] = field.NameHistory
	}
	return histories
}

func (s *Schema) checkIdentities(root *object) {
	identities := map[string]bool{}
	for _, identity := range s.Dropped {
		identities[identity] = true
	}
	for _, field := range s.Fields {
		if identities[field.Identity()] {
			root.fail(idKey, "%q, the identity of column %s, is that of another column or of a dropped one", field.Identity(), field.Name)
		}
		identities[field.Identity()] = true
	}
}

// unusedIdentity returns one for a new column, which no segment of the table can hold.
func (s *Schema) unusedIdentity(name string) string {
	identity := name
	used := func(field Field) bool { return field.Identity() == identity }
	for n := 2; slices.Contains(s.Dropped, identity) || slices.ContainsFunc(s.Fields, used); n++ {
		identity = name + "#" + strconv.Itoa(n)
	}
	return identity
}

// Succeeding returns s as it is to be stored in place of old, with old's history. So a user may send a schema that
// says nothing of that. A column is the one of the same name in old, and any other is new.
func (s *Schema) Succeeding(old *Schema) (*Schema, error) {
	doc, dropped := s.document(), slices.Clone(old.Dropped)
	for _, field := range old.Fields {
		if s.Field(field.Name) == nil {
			dropped = append(dropped, field.Identity())
		}
	}
	for _, field := range s.Fields {
		spec, before := doc.column(field.Name), old.Field(field.Name)
		switch {
		case before == nil:
			setIdentity(spec, field.Name, old.unusedIdentity(field.Name))
		case field.ID != "" && field.ID != before.Identity():
			return nil, fmt.Errorf("schema: column %s cannot change its %s: use ALTER TABLE to rename columns", field.Name, idKey)
		default:
			setText(spec, idKey, before.ID)
			setTexts(spec, historyKey, before.NameHistory)
			setText(spec, sourceKey, cmp.Or(field.SourceField, before.SourceField))
			if spec[formerKey] == nil {
				setTexts(spec, formerKey, before.FormerNames)
			}
		}
	}
	setTexts(doc, droppedKey, dropped)
	return doc.parse()
}

func setIdentity(spec map[string]any, name, identity string) {
	delete(spec, idKey)
	if identity != name {
		spec[idKey] = identity
	}
}

// sources checks that no field of a stream is asked to fill two columns.
func (v *validator) sources(t *Table) {
	if t.Stream == nil {
		return
	}
	filled := map[string]string{}
	for _, field := range v.schema.Fields {
		other, taken := filled[field.Source()]
		if taken {
			v.failf("the stream's field %s cannot fill both %s and %s. A renamed column keeps its field, until its %s in the schema is changed",
				field.Source(), other, field.Name, sourceKey)
		}
		filled[field.Source()] = field.Name
	}
}
