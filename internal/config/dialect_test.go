package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestDialectOfExpressionsIsSettledOnce(t *testing.T) {
	// A config is written as "dialect: filter".
	parse := func(text string) *Table {
		if text == "" {
			return nil
		}
		name, filter, _ := strings.Cut(text, ": ")
		table, err := ParseTable(fmt.Appendf(nil, `{"tableName": "t_OFFLINE",
			"ingestionConfig": {"dialect": %q, "filterConfig": {"filterFunction": %q}}}`, name, filter))
		if err != nil {
			t.Fatal(err)
		}
		return table
	}
	const twoMeanings = "substr(s, 1, 2) = 'a'"
	for _, c := range []struct{ submitted, stored, node, want string }{
		{": a < 1", "", "", "standard"},
		{": a < 1", "", "PINOT", "pinot"},
		{": " + twoMeanings, "", "standard", "standard"},
		{"pinot: " + twoMeanings, "", "standard", "pinot"},
		{": " + twoMeanings, "standard: a < 1", "pinot", "standard"},
		{": " + twoMeanings, ": a < 1", "standard", "pinot"},
		{": a < 1", ": renamed", "", "standard"},
		{": " + twoMeanings, "", "", "counted from 0"},
		{": CAST(a AS INT) = 1", ": ", "", "a fraction is rounded"},
	} {
		table, err := parse(c.submitted).WithDialect(parse(c.stored), c.node)
		if err != nil {
			if !strings.Contains(c.want, " ") || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v gave %v", c, err)
			}
			continue
		}
		var reopened Table
		text, _ := json.Marshal(table)
		if err := json.Unmarshal(text, &reopened); err != nil || reopened.Ingestion.Filter.Dialect.String() != c.want {
			t.Errorf("%+v gave %s, %v", c, text, err)
		}
	}
}
