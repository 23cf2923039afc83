package config

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/internal/dialect"
)

// Ingestion says how a source's records become rows.
type Ingestion struct {
	Flatten *Flatten    // nil if nested values stay nested
	Filter  *Expression // true for the rows to drop, or nil
	// ContinueOnError stores a null for a value that cannot be computed or converted, rather than reject its row.
	ContinueOnError bool
	// RowTimeCheck and SegmentTimeCheck reject times outside 1971 to 2071: in all rows, and in those of files.
	RowTimeCheck, SegmentTimeCheck bool

	// Aggregations fill the columns by which rows are rolled up.
	Aggregations []Aggregation

	sumMetrics bool // aggregateMetrics
	transforms []Transform
	dialect    string // as the config names it, or empty
}

// Flatten turns the members of nested objects into fields of their own.
type Flatten struct {
	Delimiter string
	Unnest    []string          // arrays that give a row for each element
	Renames   map[string]string // replacements for the starts of field names
}

func readIngestion(root *object) Ingestion {
	o := root.child("ingestionConfig")
	name, rules := choice(o, dialectKey, "", "standard", "pinot"), dialect.Pinot
	if name == "standard" {
		rules = dialect.Standard
	}
	in := Ingestion{
		dialect:          name,
		Filter:           readExpression(o.child("filterConfig"), "filterFunction", rules),
		ContinueOnError:  o.flag("continueOnError", false),
		RowTimeCheck:     o.flag("rowTimeValueCheck", false),
		SegmentTimeCheck: o.flag("segmentTimeValueCheck", true),
	}
	for _, transform := range o.children("transformConfigs") {
		transform.required("transformFunction")
		column := transform.required("columnName")
		if slices.ContainsFunc(in.transforms, func(earlier Transform) bool { return earlier.Column == column }) {
			transform.fail("columnName", "%s already has a transform", column)
		}
		in.transforms = append(in.transforms, Transform{column, readExpression(transform, "transformFunction", rules)})
	}
	if nested := o.child("complexTypeConfig"); nested.exists() {
		in.Flatten = &Flatten{
			Delimiter: cmp.Or(nested.text("delimiter"), "."),
			Unnest:    nested.texts("fieldsToUnnest"),
			Renames:   nested.textMap("prefixesToRename"),
		}
		// An array becomes JSON text if its column is single-value, which covers every choice.
		choice(nested, "collectionNotUnnestedToJson", "", "NONE", "NON_PRIMITIVE", "ALL")
	}
	in.readAggregations(root, rules)
	refuseEnrichment(root)
	root.child("segmentsConfig").refuseOtherClass("crypterClassName", "NoOpPinotCrypter", "encrypt the deep store and the disks")
	return in
}

// refuseEnrichment refuses the features that extend rows.
func refuseEnrichment(root *object) {
	const transforms = "use transformConfigs"
	ingestion := root.child("ingestionConfig")
	ingestion.refuse("enrichmentConfigs", transforms)
	ingestion.refuse("sourceFieldConfigs", transforms)
	ingestion.refuse("schemaConformingTransformerConfig", "use complexTypeConfig or a JSON column")
	ingestion.refuse("schemaConformingTransformerV2Config", "use complexTypeConfig or a JSON column")
}
