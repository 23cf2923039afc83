package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/expr"
)

func newSegmentInspectCommand() *cobra.Command {
	var hex bool
	cmd := &cobra.Command{
		Use:     "inspect FILE",
		Short:   "Show the bytes and encodings of each column and index of a segment file",
		Example: "  gamay segment inspect trips_0.gamay\n  gamay segment inspect --hex trips_0.gamay",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return withSegment(paths[0], func(segment *index.Segment) error {
				if hex {
					return segment.HexDump(cmd.OutOrStdout())
				}
				return inspectSegment(cmd.OutOrStdout(), segment)
			})
		},
	}
	cmd.Flags().BoolVar(&hex, "hex", false, "show every byte beside its meaning")
	return cmd
}

func inspectSegment(out io.Writer, segment *index.Segment) error {
	sections, err := segment.Inspect()
	if err != nil {
		return err
	}
	summary := segment.Summary()
	printSegmentSummary(out, summary)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(owner, valueType, kind string, bytes int, note string) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%10d\t%8.2f\t%s\n", owner, valueType, kind, bytes, 8*float64(bytes)/float64(max(summary.Rows, 1)), note)
	}
	fmt.Fprintf(table, "\nCOLUMN\tTYPE\tSECTION\t%10s\t%8s\tENCODINGS\n", "BYTES", "BITS/ROW")
	slices.SortStableFunc(sections, func(a, b index.SectionInfo) int { return cmp.Compare(a.StarTree, b.StarTree) })
	rest := int(summary.Bytes)
	for _, s := range sections {
		if s.Kind != container.SectionSegment && s.Kind != container.SectionSchema && s.Kind != container.SectionColumn {
			owner, valueType := sectionOwner(segment.Schema(), s)
			line(owner, valueType, s.Kind.String(), s.Bytes, countedEncodings(s.Encodings))
			rest -= s.Bytes
		}
	}
	line("", "", "other", rest, "schema, statistics, checksums, directory, padding")
	return table.Flush()
}

func printSegmentSummary(out io.Writer, summary index.Summary) {
	fmt.Fprintf(out, "%d rows, %d bytes, hash %s\n", summary.Rows, summary.Bytes, summary.Hash)
	if !summary.MinTime.Null {
		fmt.Fprintf(out, "times from %s to %s\n", expr.AppendText(nil, summary.MinTime), expr.AppendText(nil, summary.MaxTime))
	}
	for _, column := range slices.Sorted(maps.Keys(summary.Partitions)) {
		fmt.Fprintf(out, "partitions of %s: %v\n", column, summary.Partitions[column])
	}
}

func sectionOwner(schema *format.Schema, s index.SectionInfo) (name, valueType string) {
	if s.StarTree >= 0 {
		return strings.TrimSpace(fmt.Sprintf("star-tree %d %s", s.StarTree, s.Column)), ""
	}
	i := schema.Index(s.Column)
	if i < 0 {
		return s.Column, ""
	}
	valueType = schema.Fields[i].Type.String()
	if schema.Fields[i].Multi {
		valueType += "[]"
	}
	return s.Column, valueType
}

func countedEncodings(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " ", name))
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}
