package ingest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/datafile"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/vfs"
)

// Options say how to read files and what segments to make of them. What is left out about a file is detected.
type Options struct {
	Format    string // csv, tsv, json, jsonl, avro or parquet
	Encoding  string // a name such as utf-16le or windows-1251; UTF-8 by default
	Decimal   string // point or comma
	DateOrder string // dmy or mdy

	// CSV holds the properties of Pinot's CSV reader, such as delimiter and header.
	CSV map[string]string
	// SkipLines is the number of lines above a CSV file's header.
	SkipLines int
	// Ragged takes missing cells for null and ignores extra ones.
	Ragged bool
	// PadShortLines only takes missing cells for null, and not in a last line that has no end.
	PadShortLines bool
	// KeepTotals loads a last line that looks like a line of totals.
	KeepTotals bool

	// MaxBytes, if above zero, limits the size of a compressed file's content.
	MaxBytes int64
	// Note, if set, hears of each guess and oddity that the user should know about.
	Note func(string)

	// SegmentRows is the most rows in a segment. Zero means a little over a million.
	SegmentRows int
	// Memory, if above zero, ends segments early enough for the load to stay within about so many bytes.
	Memory int64
	// SegmentName, if set, names the one segment that the load may give. Otherwise segments are named as in Pinot:
	// prefix (the table), first time, last time, postfix (the present time) and number.
	SegmentName, NamePrefix, NamePostfix string

	// Within, if set, rejects the rows whose time lies outside it.
	Within *TimeRange
	// MaxErrors is how many bad rows are left out before the load fails. Below zero, there is no limit.
	MaxErrors int64
	// Rejected, if set, is handed each row that is left out. It and Progress are called by one goroutine at a time.
	Rejected func(RejectedRow) error
	Progress func(LoadStats)

	// Temporary says that the segment files will only be copied elsewhere, so they are not hurried to the disk.
	Temporary bool
	// FS stands in for vfs.OS.
	FS vfs.FS
}

// TimeRange is the milliseconds from From up to, but not including, To.
type TimeRange struct{ From, To int64 }

func (r *TimeRange) contains(ms int64) bool { return r.From <= ms && ms < r.To }

// RejectedRow is a record that a load left out.
type RejectedRow struct {
	File   string `json:"file"`
	Line   int64  `json:"line"` // in Avro and Parquet, the row
	Reason string `json:"reason"`
	Text   string `json:"record"` // as the file has it, or else as JSON
}

// maxUploadContent limits what a small compressed upload can make a server read.
const maxUploadContent = 16 << 30

// ParseBatchConfig reads the batchConfigMapStr of /ingestFromFile.
func ParseBatchConfig(text string) (Options, error) {
	var raw map[string]any
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(text, "{}")))
	decoder.UseNumber()
	if err := decoder.Decode(&raw); err != nil {
		return Options{}, refusal.Invalid.Errorf("batchConfigMapStr is not a JSON object: %w", err)
	}
	batch, reader := map[string]string{}, map[string]string{}
	for key, value := range raw {
		if name, ok := strings.CutPrefix(key, "recordReader.prop."); ok && value != nil {
			reader[name] = fmt.Sprint(value)
		} else if value != nil {
			batch[strings.Replace(key, "segmentNameGenerator.configs.", "", 1)] = fmt.Sprint(value)
		}
	}
	options, err := batchOptions(batch, reader)
	if err = errors.Join(err, options.check()); err != nil {
		return options, refusal.Invalid.Errorf("batchConfigMapStr: %w", err)
	}
	return options, nil
}

func batchOptions(batch, reader map[string]string) (options Options, err error) {
	options = Options{
		NamePrefix: batch["segment.name.prefix"], NamePostfix: batch["segment.name.postfix"],
		Format: batch["inputFormat"], Encoding: reader["encoding"], Decimal: reader["decimalSeparator"], DateOrder: reader["dateOrder"],
		CSV: reader, Ragged: strings.EqualFold(reader["ragged"], "true"), PadShortLines: !strings.EqualFold(reader["ragged"], "false"),
		KeepTotals: strings.EqualFold(reader["keepTotals"], "true"), MaxBytes: maxUploadContent,
	}
	if options.SkipLines, err = strconv.Atoi(cmp.Or(reader["skipLines"], "0")); err != nil {
		return options, fmt.Errorf("skipLines %q is not a number", reader["skipLines"])
	}
	switch generator := batch["segmentNameGenerator.type"]; strings.ToLower(generator) {
	case "", "simple", "normalizeddate":
	case "fixed":
		options.SegmentName = batch["segment.name"]
		if options.SegmentName == "" {
			return options, errors.New("a fixed name needs segmentNameGenerator.configs.segment.name")
		}
	default:
		return options, fmt.Errorf("segmentNameGenerator.type %q is not one of simple, normalizedDate or fixed", generator)
	}
	return options, nil
}

func (o *Options) check() error {
	if o.SegmentRows < 0 {
		return errors.New("the rows of a segment must be a positive number")
	}
	for _, name := range []string{o.SegmentName, o.NamePrefix, o.NamePostfix} {
		if err := config.CheckSegmentName(name); name != "" && err != nil {
			return err
		}
	}
	_, err := o.forFiles()
	return err
}

func (o *Options) forFiles() (datafile.Options, error) {
	style, err := spelling.ParseStyle(o.Decimal, o.DateOrder)
	_, badDialect := decode.ParseDialect(o.CSV)
	return datafile.Options{
		Format: o.Format, Encoding: o.Encoding, Style: style, CSV: o.CSV, SkipLines: o.SkipLines, Ragged: o.Ragged,
		PadShortLines: o.PadShortLines, KeepTotals: o.KeepTotals, MaxBytes: o.MaxBytes, Memory: o.Memory, Note: o.Note,
	}, cmp.Or(err, badDialect, datafile.CheckFormat(o.Format))
}

func (o *Options) note(format string, args ...any) {
	if o.Note != nil {
		o.Note(fmt.Sprintf(format, args...))
	}
}

// lastPostfix keeps two loads in one millisecond from giving their segments one name, which would lose one of them.
var lastPostfix atomic.Int64

func (o *Options) namePostfix() string {
	for o.NamePostfix == "" {
		last := lastPostfix.Load()
		if next := max(last+1, time.Now().UnixMilli()); lastPostfix.CompareAndSwap(last, next) {
			return strconv.FormatInt(next, 10)
		}
	}
	return o.NamePostfix
}

func (l *Loader) segmentName(summary index.Summary, postfix string, sequence int) string {
	if l.options.SegmentName != "" {
		return l.options.SegmentName
	}
	parts := []string{cmp.Or(l.options.NamePrefix, l.table.Name)}
	for _, t := range []format.Value{summary.MinTime, summary.MaxTime} {
		if t.Type == format.Timestamp {
			t.Type = format.Long
		}
		if !t.Null && t.Type != 0 {
			parts = append(parts, strings.Map(nameRune, fmt.Sprintf("%.24s", expr.AppendText(nil, t))))
		}
	}
	return strings.Join(append(parts, postfix, strconv.Itoa(sequence)), "_")
}

func nameRune(r rune) rune {
	if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		return r
	}
	return '-'
}
