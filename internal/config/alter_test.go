package config_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/config"
)

// In these documents, @ stands for the column that is renamed or dropped.
const (
	alteredSchema = `{"schemaName":"t","primaryKeyColumns":["id"],
		"dimensionFieldSpecs":[{"name":"id","dataType":"INT"},{"name":"@","dataType":"STRING"},
			{"name":"other","dataType":"STRING","maxLength":10,"transformFunction":"upper(@)"}],
		"metricFieldSpecs":[{"name":"n","dataType":"FLOAT","defaultNullValue":0.1}],
		"dateTimeFieldSpecs":[{"name":"ts","dataType":"INT","format":"1:SECONDS:EPOCH"}]}`
	alteredTable = `{"tableName":"t","tableType":"OFFLINE","segmentsConfig":{"timeColumnName":"ts"},
		"tableIndexConfig":{"invertedIndexColumns":["@","other"],"sortedColumn":"@","bloomFilterConfigs":{"@":{"fpp":0.01}},
			"multiColumnTextIndexConfig":{"columns":["@"]},
			"segmentPartitionConfig":{"columnPartitionMap":{"@":{"functionName":"Murmur","numPartitions":4}}},
			"starTreeIndexConfigs":[{"dimensionsSplitOrder":["@"],"functionColumnPairs":["SUM__n"]},
				{"dimensionsSplitOrder":["other","@"],"skipStarNodeCreationForDimensions":["@"],
				"functionColumnPairs":["COUNT__*","DISTINCTCOUNTHLL__@"]}]},
		"fieldConfigList":[{"name":"@","indexTypes":["RANGE"],"indexes":{"json":{}}}],
		"ingestionConfig":{"filterConfig":{"filterFunction":"(@ = 'x') AND (id > 3)"}}}`
	upsertTable = `{"tableName":"t","tableType":"REALTIME","segmentsConfig":{"timeColumnName":"ts"},
		"routing":{"instanceSelectorType":"strictReplicaGroup"},"upsertConfig":{"mode":"FULL"},
		"ingestionConfig":{"streamIngestionConfig":{"streamConfigMaps":[{"streamType":"push"}]}}}`
)

func alteration(t *testing.T, table, column string) *config.Alteration {
	t.Helper()
	schema, schemaErr := config.ParseSchema([]byte(strings.ReplaceAll(alteredSchema, "@", column)))
	parsed, tableErr := config.ParseTable([]byte(strings.ReplaceAll(table, "@", column)))
	if err := errors.Join(schemaErr, tableErr); err != nil {
		t.Fatal(err)
	}
	return &config.Alteration{Schema: schema, Tables: []*config.Table{parsed}}
}

func applied(t *testing.T, a *config.Alteration, steps ...error) (table string) {
	t.Helper()
	if err := errors.Join(append(steps, a.Tables[0].Validate(a.Schema))...); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(a.Tables[0])
	return string(text)
}

func textColumn(name string) map[string]any {
	return map[string]any{"name": name, "dataType": "STRING"}
}

func TestARenameGivesTheConfigThatWouldHaveBeenWrittenWithTheNewName(t *testing.T) {
	a := alteration(t, alteredTable, "city")
	got, want := applied(t, a, a.RenameColumn("CITY", "town")), applied(t, alteration(t, alteredTable, "town"))
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	transforms, _ := a.Tables[0].Transforms(a.Schema)
	town := a.Schema.Field("town")
	if town.Identity() != "city" || town.Source() != "city" || transforms[0].Inputs[0] != "town" {
		t.Errorf("the column is %+v, and the transform reads %v", town, transforms[0].Inputs)
	}
}

func TestADropTakesTheColumnsIndexesAndLeavesItsFieldToExpressions(t *testing.T) {
	a := alteration(t, alteredTable, "city")
	table := applied(t, a, a.DropColumn("city"))
	trees := a.Tables[0].IndexOptions().StarTrees
	if strings.Count(table, "city") != 1 || a.Tables[0].Ingestion.Filter.Inputs[0] != "city" || len(trees) != 1 || len(trees[0].Aggregates) != 1 {
		t.Errorf("the config is %s", table)
	}
	for _, identity := range []string{"city#2", "city#3"} {
		applied(t, a, a.AddColumn("dimensionFieldSpecs", textColumn("city")))
		if last := a.Schema.Fields[len(a.Schema.Fields)-1]; last.Name != "city" || last.Identity() != identity {
			t.Errorf("the last column is %s, with the identity %s", last.Name, last.Identity())
		}
		applied(t, a, a.DropColumn("city"))
	}
}

func TestDroppingAnIndexFindsEveryPlaceThatAsksForIt(t *testing.T) {
	a := alteration(t, alteredTable, "city")
	applied(t, a, a.DropIndex("", "RANGE", "city"))
	if left := a.Tables[0].IndexOptions().Columns["city"]; left.Range || !left.Inverted || !left.JSON {
		t.Errorf("the column has %+v", left)
	}
	applied(t, a, a.DropIndex("", "", "city"))
	options := a.Tables[0].IndexOptions()
	left := options.Columns["city"]
	if left.Inverted || left.JSON || left.Text || left.BloomFPP > 0 || options.SortedColumn != "" || !options.Columns["other"].Inverted {
		t.Errorf("the table has %+v", options)
	}
}

func TestASchemaThatSaysNothingOfHistoryKeepsIt(t *testing.T) {
	a := alteration(t, alteredTable, "city")
	applied(t, a, a.DropColumn("other"), a.RenameColumn("city", "town"))
	sent := alteration(t, alteredTable, "town").Schema
	stored, err := sent.Succeeding(a.Schema)
	if err != nil {
		t.Fatal(err)
	}
	if stored.IdentityOf("town") != "city" || stored.Field("town").Source() != "city" || stored.IdentityOf("other") != "other#2" {
		t.Errorf("the columns are %+v", stored.Fields)
	}
}

func TestWideningKeepsTheValueOfADefault(t *testing.T) {
	a := alteration(t, alteredTable, "city")
	applied(t, a, a.WidenColumn("n", format.Double, false, 0), a.WidenColumn("other", format.String, false, 20))
	if a.Schema.Field("n").Default.Float != float64(float32(0.1)) || a.Schema.Field("other").MaxLength != 20 {
		t.Errorf("the columns are %+v", a.Schema.Fields)
	}
}

func TestWhatCannotBeRightIsRefusedByName(t *testing.T) {
	type edit = func(*config.Alteration) error
	widen := func(column string, to format.Type) edit {
		return func(a *config.Alteration) error { return a.WidenColumn(column, to, false, 0) }
	}
	for want, change := range map[string]edit{
		"column id cannot be dropped: it is in the primary key": func(a *config.Alteration) error { return a.DropColumn("id") },
		"ts cannot be dropped: it is the time column of t_REAL": func(a *config.Alteration) error { return a.DropColumn("ts") },
		"table t has no column nothing":                         func(a *config.Alteration) error { return a.DropColumn("nothing") },
		"table t already has a column other":                    func(a *config.Alteration) error { return a.RenameColumn("n", "OTHER") },
		`column name "$n" is reserved`:                          func(a *config.Alteration) error { return a.RenameColumn("n", "$n") },
		"column n has no such index":                            func(a *config.Alteration) error { return a.DropIndex("", "BLOOM", "n") },
		"LONG does not hold every FLOAT exactly":                widen("n", format.Long),
		"it is in the primary key, and so can only":             widen("id", format.Double),
		"it orders the rows of a key":                           widen("ts", format.Long),
		"its values may be longer than 5": func(a *config.Alteration) error {
			return a.WidenColumn("other", format.String, false, 5)
		},
		"the transform of other of t_REALTIME reads it": func(a *config.Alteration) error {
			return errors.Join(a.RenameColumn("city", "town"), a.DropColumn("town"))
		},
		"reads another field of that name": func(a *config.Alteration) error {
			return errors.Join(a.DropColumn("city"), a.RenameColumn("n", "city"))
		},
		"the stream's field n cannot fill both": func(a *config.Alteration) error {
			return errors.Join(a.RenameColumn("n", "m"), a.AddColumn("dimensionFieldSpecs", textColumn("n")), a.Tables[0].Validate(a.Schema))
		},
	} {
		err := change(alteration(t, upsertTable, "city"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
