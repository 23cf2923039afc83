package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format/segment"
)

// indexKind says where a config can ask for one kind of index, besides fieldConfigList.
type indexKind struct {
	name string // as in fieldConfigList
	list place
	// byColumn is the path of an object with a member for each indexed column, if there is one.
	byColumn string
	has      func(options *segment.Options, column string) bool
}

var indexKinds = []indexKind{
	{"inverted", place{"tableIndexConfig", []string{"invertedIndexColumns"}}, "",
		func(o *segment.Options, column string) bool { return o.Columns[column].Inverted }},
	{"range", place{"tableIndexConfig", []string{"rangeIndexColumns"}}, "",
		func(o *segment.Options, column string) bool { return o.Columns[column].Range }},
	{"bloom", place{"tableIndexConfig", []string{"bloomFilterColumns"}}, "tableIndexConfig/bloomFilterConfigs",
		func(o *segment.Options, column string) bool { return o.Columns[column].BloomFPP > 0 }},
	{"text", place{"tableIndexConfig/multiColumnTextIndexConfig", []string{"columns"}}, "",
		func(o *segment.Options, column string) bool { return o.Columns[column].Text }},
	{"json", place{"tableIndexConfig", []string{"jsonIndexColumns"}}, "tableIndexConfig/jsonIndexConfigs",
		func(o *segment.Options, column string) bool { return o.Columns[column].JSON }},
	{"sorted", place{"tableIndexConfig", []string{"sortedColumn"}}, "",
		func(o *segment.Options, column string) bool { return o.SortedColumn == column }},
}

// ErrNoIndex says that there is none to drop.
var ErrNoIndex = errors.New("no such index")

// DropIndex drops a column's index of one kind, such as INVERTED, or all of them if kind is empty.
func (a *Alteration) DropIndex(half TableType, kind, column string) error {
	field, err := a.existing(column)
	if err != nil {
		return err
	}
	found := false
	err = a.editTables(func(t *Table, doc map[string]any) error {
		for _, k := range indexKinds {
			if t.within(half) && (kind == "" || strings.EqualFold(kind, k.name)) && k.has(&t.indexes, field.Name) {
				k.remove(doc, field.Name)
				found = true
			}
		}
		return nil
	})
	if err == nil && !found {
		return fmt.Errorf("column %s has %w", field.Name, ErrNoIndex)
	}
	return err
}

// AllowIndex takes away the entries that switch a column's index of one kind off, since they outrank a request for it.
func (a *Alteration) AllowIndex(half TableType, kind, column string) error {
	field, err := a.existing(column)
	if err != nil {
		return err
	}
	return a.editTables(func(t *Table, doc map[string]any) error {
		for _, k := range indexKinds {
			if t.within(half) && strings.EqualFold(kind, k.name) && !k.has(&t.indexes, field.Name) {
				k.remove(doc, field.Name)
			}
		}
		return nil
	})
}

func (k indexKind) remove(doc map[string]any, column string) {
	dropping := renaming{from: column}
	for _, members := range objectsAt(doc, k.list.path) {
		replaceTexts(members, k.list.keys[0], dropping.name)
	}
	for _, members := range objectsAt(doc, k.byColumn) {
		delete(members, column)
	}
	others := func(kind string) string {
		if strings.EqualFold(kind, k.name) {
			return ""
		}
		return kind
	}
	entries := slices.DeleteFunc(objectsAt(doc, "fieldConfigList/*"), func(entry map[string]any) bool { return textOf(entry["name"]) != column })
	for _, entry := range entries {
		replaceTexts(entry, "indexType", others)
		replaceTexts(entry, "indexTypes", others)
		for _, indexes := range objectsAt(entry, "indexes") {
			delete(indexes, k.name)
		}
	}
}
