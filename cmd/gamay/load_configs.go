package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/config"
)

// configs are those of the offline table that files are loaded into. Either may not be known yet.
type configs struct {
	schema *config.Schema
	table  *config.Table
}

// readConfigs reads the files that are given. If name is set, it replaces the names in them.
func (c *configs) readConfigs(schemaPath, tablePath, name string) (err error) {
	name, _ = config.SplitName(name)
	if c.schema, err = readConfig(schemaPath, "schemaName", name, config.ParseSchema); err != nil {
		return err
	}
	if c.table, err = readConfig(tablePath, "tableName", cmp.Or(name, c.configuredName()), config.ParseTable); err != nil {
		return err
	}
	if c.table != nil && c.table.Type != config.Offline {
		return fmt.Errorf("%s: files go into offline tables, and this is the config of a realtime one", tablePath)
	}
	return nil
}

func readConfig[T any](path, nameKey, name string, parse func([]byte) (*T, error)) (*T, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if name != "" && json.Unmarshal(text, &members) == nil && members != nil {
		members[nameKey], _ = json.Marshal(name)
		text, _ = json.Marshal(members)
	}
	parsed, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}

func (c *configs) configuredName() string {
	switch {
	case c.schema != nil:
		return c.schema.Name
	case c.table != nil:
		return c.table.Name
	}
	return ""
}

// plainTable returns a config without indexes, whose time column is the schema's first.
func plainTable(schema *config.Schema, replication int) (*config.Table, error) {
	segments := map[string]string{"replication": strconv.Itoa(replication)}
	for _, field := range schema.Fields {
		if field.Role == format.DateTime && segments["timeColumnName"] == "" {
			segments["timeColumnName"] = field.Name
		}
	}
	text, err := json.Marshal(map[string]any{
		"tableName": schema.Name, "tableType": config.Offline, "segmentsConfig": segments,
		"tableIndexConfig": map[string]bool{"nullHandlingEnabled": true},
	})
	if err != nil {
		return nil, err
	}
	return config.ParseTable(text)
}

// bundle returns the body of a POST to /tableConfigs.
func (c *configs) bundle() any {
	return struct {
		Name    string         `json:"tableName"`
		Schema  *config.Schema `json:"schema"`
		Offline *config.Table  `json:"offline"`
	}{c.schema.Name, c.schema, c.table}
}

var roleNames = [...]string{format.Dimension: "dimension", format.Metric: "metric", format.DateTime: "time"}

// describe prints a line for each column.
func (c *configs) describe(w io.Writer) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COLUMN\tTYPE\tROLE\tINDEXES")
	for _, field := range c.schema.Fields {
		kind, role := field.Type.String(), roleNames[field.Role]
		if field.Multi {
			kind += "[]"
		}
		if field.Name == c.table.TimeColumn {
			role = "time column"
		}
		if field.Role == format.DateTime && !field.Type.IsTime() {
			role += " (" + field.TimeFormat + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", field.Name, kind, role, strings.Join(c.indexesOf(field.Name), ", "))
	}
	table.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
	fmt.Fprintln(w)
}

func (c *configs) indexesOf(name string) (kinds []string) {
	options := c.table.IndexOptions()
	column := options.Columns[name]
	for _, index := range []struct {
		kind string
		on   bool
	}{
		{"sorted", options.SortedColumn == name}, {"inverted", column.Inverted}, {"range", column.Range},
		{"bloom", column.BloomFPP > 0}, {"text", column.Text}, {"JSON", column.JSON}, {"no dictionary", column.Raw},
	} {
		if index.on {
			kinds = append(kinds, index.kind)
		}
	}
	return kinds
}
