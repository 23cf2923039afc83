package pipeline

import (
	"maps"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
)

// mapColumn is a column named m__KEYS or m__VALUES. As in Pinot, it lists the keys or the values of the map m, in the
// order of the keys.
type mapColumn struct {
	slot, source int
	keys         bool
}

func (r *Rows) findMapColumns() {
	for slot := range r.columns {
		for _, suffix := range []string{"__KEYS", "__VALUES"} {
			source, found := strings.CutSuffix(r.Record.Field(slot), suffix)
			if found && !r.computes(slot) {
				r.mapColumns = append(r.mapColumns, mapColumn{slot, r.Record.WantField(source), suffix == "__KEYS"})
			}
		}
	}
}

func (r *Rows) fillMapColumn(c mapColumn) {
	values := r.Record.Values
	if values[c.slot].Kind != decode.Null || !values[c.source].IsObject() {
		return
	}
	entries := maps.Collect(r.Record.Members(values[c.source].Text))
	list := append(r.scratch[:0], '[')
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		element := entries[key]
		if c.keys {
			element = decode.Value{Kind: decode.Text, Text: key}
		}
		list = r.Record.AppendMember(decode.AppendComma(list), &element)
	}
	r.scratch = append(list, ']')
	values[c.slot] = decode.Value{Kind: decode.Nested, Text: r.Record.Arena.Copy(vector.UnsafeText(r.scratch))}
}
