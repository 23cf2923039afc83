package config

import (
	"fmt"
	"slices"
)

// AllowNulls takes NOT NULL from a column.
func (a *Alteration) AllowNulls(name string) error {
	field, err := a.existing(name)
	if err != nil {
		return err
	}
	if slices.Contains(a.Schema.PrimaryKey, field.Name) {
		return fmt.Errorf("column %s is in the primary key, and so needs a value", field.Name)
	}
	doc := a.Schema.document()
	delete(doc.column(field.Name), "required")
	return a.setSchema(doc)
}
