package config

import (
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/sql"
)

// renaming edits every place where a schema or a config names a column. With an empty new name, it removes what
// belongs to the column.
type renaming struct{ from, to string }

// A place is some keys of the objects at a path: see objectsAt.
type place struct {
	path string
	keys []string
}

var (
	// namingTexts hold a column's name, or a list of them.
	namingTexts = []place{
		{"segmentsConfig", []string{"timeColumnName"}},
		{"segmentsConfig/replicaGroupStrategyConfig", []string{"partitionColumn"}},
		{"instanceAssignmentConfigMap/?/replicaGroupPartitionConfig", []string{"partitionColumn"}},
		{"tableIndexConfig", []string{
			"noDictionaryColumns", "invertedIndexColumns", "rangeIndexColumns", "jsonIndexColumns", "bloomFilterColumns", "sortedColumn",
			"varLengthDictionaryColumns", "onHeapDictionaryColumns",
		}},
		{"tableIndexConfig/multiColumnTextIndexConfig", []string{"columns"}},
		{"tableIndexConfig/starTreeIndexConfigs/*", []string{"dimensionsSplitOrder", "skipStarNodeCreationForDimensions"}},
		{"upsertConfig", []string{"comparisonColumn", "comparisonColumns", "deleteRecordColumn", "outOfOrderRecordColumn"}},
		{"dedupConfig", []string{"dedupTimeColumn"}},
	}
	// namingKeys are objects whose keys are the names of columns.
	namingKeys = []string{
		"tableIndexConfig/noDictionaryConfig", "tableIndexConfig/bloomFilterConfigs", "tableIndexConfig/jsonIndexConfigs",
		"tableIndexConfig/segmentPartitionConfig/columnPartitionMap", "upsertConfig/partialUpsertStrategies",
	}
	// expressionTexts hold expressions.
	expressionTexts = []place{
		{"ingestionConfig/filterConfig", []string{"filterFunction"}},
		{"ingestionConfig/transformConfigs/*", []string{"transformFunction"}},
		{"ingestionConfig/aggregationConfigs/*", []string{"aggregationFunction"}},
	}
)

func (r renaming) name(column string) string {
	if column == r.from {
		return r.to
	}
	return column
}

// pair is name for a star-tree's FUNCTION__column.
func (r renaming) pair(text string) string {
	function, column, _ := strings.Cut(text, "__")
	if r.name(column) == "" {
		return ""
	}
	return function + "__" + r.name(column)
}

// taskKey is name for the setting of a task, such as column.aggregationType.
func (r renaming) taskKey(key string) string {
	rest, ofColumn := strings.CutPrefix(key, r.from+".aggregation")
	switch {
	case !ofColumn:
		return key
	case r.to == "":
		return ""
	}
	return r.to + ".aggregation" + rest
}

// entries applies name to one key of each entry in a list.
func (r renaming) entries(members map[string]any, list, key string) {
	keepObjects(members, list, func(entry map[string]any) bool {
		replaceTexts(entry, key, r.name)
		return entry[key] != nil
	})
}

func (r renaming) applyToSchema(doc schemaDocument) error {
	replaceTexts(doc, "primaryKeyColumns", r.name)
	replaceTexts(doc, orderKey, r.name)
	for _, section := range sections {
		r.entries(doc, section.key, "name")
	}
	for _, spec := range doc.columns() {
		if err := r.expression(spec, "transformFunction", dialect.Pinot); err != nil {
			return err
		}
	}
	return nil
}

func (r renaming) applyToTable(t *Table, doc map[string]any) error {
	for _, place := range namingTexts {
		for _, members := range objectsAt(doc, place.path) {
			for _, key := range place.keys {
				replaceTexts(members, key, r.name)
			}
		}
	}
	for _, path := range namingKeys {
		for _, members := range objectsAt(doc, path) {
			replaceKeys(members, r.name)
		}
	}
	for _, task := range objectsAt(doc, "task/taskTypeConfigsMap/?") {
		replaceKeys(task, r.taskKey)
	}
	r.entries(doc, "fieldConfigList", "name")
	for _, indexes := range objectsAt(doc, "tableIndexConfig") {
		keepObjects(indexes, "starTreeIndexConfigs", r.starTree)
	}
	for _, ingestion := range objectsAt(doc, "ingestionConfig") {
		r.entries(ingestion, "transformConfigs", "columnName")
		r.entries(ingestion, "aggregationConfigs", "columnName")
	}
	return r.expressions(t, doc)
}

// starTree edits the aggregates of a tree, and reports whether enough is left of it.
func (r renaming) starTree(tree map[string]any) bool {
	replaceTexts(tree, "functionColumnPairs", r.pair)
	r.entries(tree, "aggregationConfigs", "columnName")
	aggregates := len(listOf(tree["functionColumnPairs"])) + len(listOf(tree["aggregationConfigs"]))
	return aggregates > 0 && len(listOf(tree["dimensionsSplitOrder"])) > 0
}

func (r renaming) expressions(t *Table, doc map[string]any) error {
	rules := dialect.Pinot
	if t.Ingestion.dialect == "standard" {
		rules = dialect.Standard
	}
	for _, place := range expressionTexts {
		for _, members := range objectsAt(doc, place.path) {
			if err := r.expression(members, place.keys[0], rules); err != nil {
				return err
			}
		}
	}
	return nil
}

// expression rewrites the expression under a key, if it reads the column. A dropped column is still read, as a field.
func (r renaming) expression(members map[string]any, key string, rules dialect.Dialect) error {
	text := textOf(members[key])
	if text == "" || r.to == "" {
		return nil
	}
	tree, err := sql.ParseExprIn(text, rules)
	if err != nil {
		return err
	}
	renamed, _ := sql.Rewrite(tree, func(node *sql.Expr) (*sql.Expr, error) {
		if node.Kind == sql.Column && FieldName(node) == r.from {
			return &sql.Expr{Kind: sql.Column, Name: r.to}, nil
		}
		return nil, nil
	})
	if renamed == tree {
		return nil
	}
	again, err := sql.ParseExprIn(renamed.String(), rules)
	if err != nil || again.String() != renamed.String() {
		return fmt.Errorf("column %s cannot be renamed in the expression %s: write that with plain functions first", r.from, text)
	}
	members[key] = renamed.String()
	return nil
}
