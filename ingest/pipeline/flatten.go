package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/config"
)

// maxUnnested limits the rows of one record, since unnesting several arrays multiplies their lengths.
const maxUnnested = 1 << 20

// flattener spreads nested values over the slots of a record. It only opens those that hold a wanted field.
type flattener struct {
	record  *decode.Record
	parents []parent // outermost first
	renames []rename
	rows    int // of the record at hand
}

// parent is a field whose members are wanted, or that is unnested.
type parent struct {
	slot    int
	unnest  bool
	members *decode.JSON
	saved   []decode.Value // the record as it was before this field's first element
}

type rename struct{ from, to int }

func newFlattener(record *decode.Record, options *config.Flatten) *flattener {
	f := &flattener{record: record}
	for to, name := range record.Fields() {
		for _, old := range slices.Sorted(maps.Keys(options.Renames)) {
			if rest, ok := strings.CutPrefix(name, options.Renames[old]); ok {
				f.renames = append(f.renames, rename{from: record.WantField(old + rest), to: to})
			}
		}
	}
	names := slices.Clone(options.Unnest)
	for _, name := range slices.Concat(record.Fields(), options.Unnest) {
		for end := strings.LastIndex(name, options.Delimiter); end > 0; end = strings.LastIndex(name[:end], options.Delimiter) {
			names = append(names, name[:end])
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	for _, name := range slices.Compact(names) {
		f.parents = append(f.parents, parent{
			slot:    record.WantField(name),
			unnest:  slices.Contains(options.Unnest, name),
			members: decode.NewJSON(record, name+options.Delimiter),
		})
	}
	return f
}

// each calls emit with the record flattened, once for each combination of the elements that are unnested.
func (f *flattener) each(emit func() error) error {
	f.rows = 0
	return f.expand(f.parents, emit)
}

func (f *flattener) expand(parents []parent, emit func() error) error {
	values := f.record.Values
	if len(parents) == 0 {
		f.rows++
		if f.rows > maxUnnested {
			return fmt.Errorf("unnesting gives more than %d rows", maxUnnested)
		}
		for _, r := range f.renames {
			if values[r.from].Kind != decode.Null {
				values[r.to] = values[r.from]
			}
		}
		return emit()
	}
	p := &parents[0]
	if p.unnest && values[p.slot].IsArray() {
		return f.unnest(parents, emit)
	}
	if values[p.slot].IsObject() {
		if err := p.members.Decode(values[p.slot].Text); err != nil {
			return err
		}
	}
	return f.expand(parents[1:], emit)
}

// unnest goes on with the other parents once for each element of the first.
func (f *flattener) unnest(parents []parent, emit func() error) error {
	values, p := f.record.Values, &parents[0]
	array := values[p.slot]
	elements := f.record.Elements(array.Text)
	values[p.slot].Kind = decode.Null // an empty array still gives a row
	p.saved = append(p.saved[:0], values...)
	for first := true; elements.Next(&values[p.slot]) || first; first = false {
		if values[p.slot].IsObject() {
			if err := p.members.Decode(values[p.slot].Text); err != nil {
				return err
			}
			values[p.slot] = array // as in Pinot, since the element's members have fields of their own
		}
		if err := f.expand(parents[1:], emit); err != nil {
			return err
		}
		copy(values, p.saved)
	}
	return nil
}
