package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// fileLoad is the part of loading that needs no server: from files on the command line to segments in a folder.
type fileLoad struct {
	name                  string
	schemaPath, tablePath string
	types                 []string
	timeColumn            string
	replication           uint
	options               ingest.Options
	csv                   map[string]*string // by the name of Pinot's property
	tempDir               string

	configs
	inputs  []input
	dir     string // holds whatever is temporary
	status  *status
	rejects rejectFile
	loader  *ingest.Loader
	sink    func(vector.Batch) error // if it is set, takes the rows in place of segments
}

func (l *fileLoad) declare(command *cobra.Command) {
	flags, file := command.Flags(), &l.options
	flags.SortFlags = false
	flags.StringVar(&l.name, "table", "", "the table; by default, the name in the configs, or that of the only FILE")
	flags.StringVar(&l.schemaPath, "schema", "", "JSON file with the schema of a new table")
	flags.StringVar(&l.tablePath, "table-config", "", "JSON file with the config of a new table")
	flags.StringArrayVar(&l.types, "type", nil, "COLUMN=TYPE: overrule an inferred type, such as zip=STRING; repeatable")
	flags.StringVar(&l.timeColumn, "time-column", "", "overrule the inferred time column, or none")

	flags.StringVar(&file.Format, "input-format", "", "csv, tsv, json, jsonl, avro or parquet; detected by default")
	flags.StringVar(&file.Encoding, "encoding", "", "encoding of text, such as windows-1252 or shift_jis (default UTF-8, or as a byte order mark says)")
	flags.StringVar(&file.Decimal, "decimal", "", "point or comma: settles numbers such as 1,234")
	flags.StringVar(&file.DateOrder, "date-order", "", "dmy or mdy: settles dates such as 01/02/2026")
	l.csv = map[string]*string{
		"delimiter":           flags.String("delimiter", "", "character between cells, or tab; detected by default"),
		"quoteCharacter":      flags.String("quote", "", `character around cells, or none (default ")`),
		"escapeCharacter":     flags.String("escape", "", `character that escapes the next one, such as \`),
		"commentMarker":       flags.String("comment", "", "character that starts a line to ignore"),
		"nullStringValue":     flags.String("null", "", `cell that stands for null, as an empty one does (default \N)`),
		"multiValueDelimiter": flags.String("list-delimiter", "", "character between the values of a multi-value cell (default ;)"),
		"header":              flags.String("header", "", "names for the columns of a file without a header, such as id,city,amount"),
	}
	flags.IntVar(&file.SkipLines, "skip-lines", 0, "number of lines above the header; detected by default")
	flags.BoolVar(&file.Ragged, "ragged", false, "take missing cells for null and ignore extra ones")
	flags.BoolVar(&file.KeepTotals, "keep-totals", false, "load a last line that looks like a line of totals")

	flags.Int64Var(&l.options.MaxErrors, "max-errors", 0, "number of bad rows to leave out before giving up, or -1 for any number")
	flags.StringVar(&l.rejects.path, "rejects", "", "file for the rows that are left out (default TABLE-TIME"+rejectsSuffix+")")
	flags.IntVar(&l.options.SegmentRows, "segment-rows", 0, "most rows in a segment (default 1048576)")
	flags.StringVar(&l.tempDir, "temp-dir", "", "folder for segments while they are built (default the system's)")

	for name, words := range map[string][]string{
		"input-format": {"csv", "tsv", "json", "jsonl", "avro", "parquet"}, "decimal": {"point", "comma"}, "date-order": {"dmy", "mdy"},
	} {
		_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	}
}

// open finds the files, and the configs and the table's name as far as the command line gives them.
func (l *fileLoad) open(command *cobra.Command, args []string) (err error) {
	l.status = newStatus(command.ErrOrStderr())
	l.options.Note, l.options.CSV = l.status.note, map[string]string{}
	for key, value := range l.csv {
		if *value != "" {
			l.options.CSV[key] = *value
		}
	}
	if command.Flags().Changed("skip-lines") { // so that 0 counts as a choice
		l.options.CSV["skipLines"] = strconv.Itoa(l.options.SkipLines)
	}
	found, err := findInputs(args, command.InOrStdin(), l.status.note)
	if err != nil {
		return err
	}
	l.inputs = found.inputs
	if err := l.readConfigs(cmp.Or(l.schemaPath, found.schemaPath), cmp.Or(l.tablePath, found.tablePath), l.name); err != nil {
		return err
	}
	l.name, _ = config.SplitName(cmp.Or(l.name, l.configuredName(), nameForTable(args)))
	if l.name == "" {
		return errors.New("name the table with --table")
	}
	if err := config.CheckTableName(l.name); err != nil {
		return err
	}
	l.rejects.table = l.name
	l.dir, err = os.MkdirTemp(l.tempDir, "gamay-load-")
	return err
}

// completeConfigs makes up the configs that neither the user nor the server has given. stored is the server's.
func (l *fileLoad) completeConfigs(ctx context.Context, stored *config.Table) (err error) {
	if l.schema == nil {
		var inferred *config.Table
		if l.schema, inferred, err = l.infer(ctx); err != nil {
			return err
		}
		l.table = cmp.Or(l.table, inferred)
	}
	if l.table == nil {
		if l.table, err = plainTable(l.schema, int(max(l.replication, 1))); err != nil {
			return err
		}
	}
	// Rows are built before a new table is created, so its dialect is settled here.
	if l.table, err = l.table.WithDialect(stored, ""); err != nil {
		return err
	}
	return l.table.Validate(l.schema)
}

func (l *fileLoad) infer(ctx context.Context) (*config.Schema, *config.Table, error) {
	inference := ingest.Inference{
		Options: l.options, Types: map[string]format.Type{}, TimeColumn: l.timeColumn, Replication: int(l.replication),
	}
	if l.table != nil {
		inference.TimeColumn = cmp.Or(l.timeColumn, l.table.TimeColumn)
	}
	for _, choice := range l.types {
		i := strings.LastIndexByte(choice, '=')
		t, err := format.ParseType(choice[i+1:])
		if i < 0 || err != nil {
			return nil, nil, fmt.Errorf("--type %s: %w", choice, cmp.Or(err, errors.New("write it as COLUMN=TYPE")))
		}
		inference.Types[choice[:i]] = t
	}
	for i := range l.inputs {
		if err := l.inputs[i].makeRereadable(l.dir); err != nil {
			return nil, nil, err
		}
	}
	if err := l.status.readAll(ctx, "Inferring the schema", l.inputs, inference.Add); err != nil {
		return nil, nil, err
	}
	return inference.Table(l.name)
}

// read turns the files into segments in a folder inside dir, all but the last of which are then built.
func (l *fileLoad) read(ctx context.Context, dir string, within *ingest.TimeRange) (err error) {
	options := l.options
	options.Within, options.Rejected = within, l.rejects.add
	options.Progress = func(stats ingest.LoadStats) { l.status.rows.Store(stats.Rows) }
	if l.loader, err = ingest.NewTableLoader(l.schema, l.table, dir, options); err != nil {
		return err
	}
	l.loader.Divert(l.sink)
	return cmp.Or(l.status.readAll(ctx, "Loading", l.inputs, l.loader.Add), l.rejects.close())
}

// report prints the outcome, and what became of the rows that it does not count.
func (l *fileLoad) report(w io.Writer, outcome string, args ...any) {
	stats := l.loader.Stats()
	if stats.Rejected > 0 {
		l.status.note(fmt.Sprintf("left out %s, saved with the reasons in %s", count(stats.Rejected, "bad row"), l.rejects.path))
	}
	if stats.Filtered > 0 {
		l.status.note(fmt.Sprintf("the table's filter dropped %s", count(stats.Filtered, "row")))
	}
	if stats.Trimmed > 0 {
		l.status.note(fmt.Sprintf("maxLength cut or replaced %s", count(stats.Trimmed, "value")))
	}
	if stats.Nulled > 0 {
		l.status.note(fmt.Sprintf("continueOnError stored %s as null", count(stats.Nulled, "bad value")))
	}
	l.status.clear()
	fmt.Fprintf(w, outcome+"\n", args...)
}

func (l *fileLoad) close() {
	l.status.clear()
	if l.loader != nil {
		l.loader.Close()
	}
	if l.dir != "" {
		os.RemoveAll(l.dir)
	}
}

// parseTimeRange reads FROM..TO, where each end is a date, an instant, or a value of the time column.
func parseTimeRange(text string, field *config.Field) (*ingest.TimeRange, error) {
	from, to, ok := strings.Cut(text, "..")
	if !ok {
		return nil, fmt.Errorf("%q is not a range such as 2026-03-01..2026-03-02", text)
	}
	if field == nil {
		return nil, errors.New("the table has no time column")
	}
	var ends [2]int64
	for i, end := range []string{from, to} {
		var err error
		if ends[i], err = field.Time.Parse(end); err == nil {
			continue
		}
		if ends[i], err = timefmt.ParseISO(end); err != nil {
			return nil, fmt.Errorf("%q is neither a date such as 2026-03-01 or 2026-03-01T08:00:00Z, nor a value of %s", end, field.Name)
		}
	}
	if ends[0] >= ends[1] {
		return nil, fmt.Errorf("%s is empty, since the end of a range is not part of it", text)
	}
	return &ingest.TimeRange{From: ends[0], To: ends[1]}, nil
}
