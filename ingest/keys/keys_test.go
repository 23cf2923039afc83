package keys

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/config"
)

// partition drives an Index with rows written as text: cells split by spaces, elements by commas, and - for null.
type partition struct {
	*testing.T
	rules   Rules
	memory  Memory
	index   *Index
	sealed  []*index.Segment
	mutable *index.Mutable
	saved   []byte
}

// columnsOf reads fields such as "k:STRING tags:INT[]".
func columnsOf(text string) *format.Schema {
	schema := &format.Schema{}
	for _, field := range strings.Fields(text) {
		name, typeName, _ := strings.Cut(field, ":")
		typeName, multi := strings.CutSuffix(typeName, "[]")
		kind, _ := format.ParseType(typeName)
		schema.Fields = append(schema.Fields, format.Field{Name: name, Type: kind, Multi: multi, Nullable: true})
	}
	return schema
}

func newPartition(t *testing.T, columns string, rules Rules) *partition {
	rules.Schema = columnsOf(columns)
	if rules.Key == nil {
		rules.Key = []string{"k"}
	}
	p := &partition{T: t, rules: rules, memory: Memory{budget.NewPool(0), t.TempDir()}}
	p.index = New(rules, p.memory)
	t.Cleanup(func() { p.index.Close() })
	p.begin()
	return p
}

func (p *partition) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *partition) begin() {
	p.mutable = index.NewMutable(p.rules.Schema, index.Options{})
	p.check(p.index.Begin(p.segment(len(p.sealed))))
}

func (p *partition) batch(rows ...string) vector.Batch {
	batch := vector.NewBatch(p.rules.Schema)
	for _, row := range rows {
		for i, cell := range strings.Fields(row) {
			appendCell(batch[i], &p.rules.Schema.Fields[i], cell)
		}
	}
	return batch
}

func (p *partition) add(rows ...string) Outcome {
	admitted, outcome, err := p.index.Admit(&p.rules, p.batch(rows...))
	p.check(err)
	p.check(p.mutable.Append(admitted))
	return outcome
}

func appendCell(v *vector.Vector, field *format.Field, cell string) {
	for _, text := range strings.Split(cell, ",") {
		value := format.Value{Type: field.Type, Text: text}
		value.Int, _ = strconv.ParseInt(text, 10, 64)
		value.Float, _ = strconv.ParseFloat(text, 64)
		if text == "-" {
			value = field.NullDefault()
			value.Null = true
		} else if field.Type == format.BigDecimal {
			value.Text, _ = format.EncodeDecimal(text)
		}
		v.Append(value)
	}
	if field.Multi {
		v.EndRow(cell == "-")
	}
}

// seal builds the consuming segment, sorted by its first column, and begins the next.
func (p *partition) seal() {
	var file bytes.Buffer
	options := index.Options{SortedColumn: p.rules.Schema.Fields[0].Name, KeepArrivalOrder: true}
	_, err := index.Build(context.Background(), &file, p.mutable.Source(), options)
	p.check(err)
	sealed, err := index.FromBytes("test", file.Bytes())
	p.check(err)
	sequence := len(p.sealed)
	p.sealed = append(p.sealed, sealed)
	if same, err := p.index.Matches(p.segment(sequence)); err != nil || !same {
		p.Fatalf("a segment does not match its own file: %v", err)
	}
	p.check(p.index.Rebind(p.segment(sequence)))
	p.save()
	p.begin()
}

func (p *partition) save() {
	captured := p.index.Capture()
	captured.Detach()
	captured.Before = len(p.sealed)
	var err error
	p.saved, _, err = captured.Encode(p.Context())
	p.check(err)
}

func (p *partition) segment(sequence int) Segment {
	if sequence == len(p.sealed) {
		return Segment{Sequence: sequence, Rows: p.mutable, Expiry: p.rules.Expiry()}
	}
	order, err := p.sealed[sequence].ArrivalOrder()
	p.check(err)
	return Segment{Sequence: sequence, Rows: p.sealed[sequence], Order: order, Expiry: p.rules.Expiry()}
}

// restart makes the index again from the stored rows.
func (p *partition) restart(fromSnapshot bool) {
	p.index.Close()
	p.index = New(p.rules, p.memory)
	saved := &Snapshot{}
	if fromSnapshot && p.saved != nil {
		var err error
		saved, _, err = DecodeSnapshot(p.saved)
		p.check(err)
		p.check(p.index.Resume(saved))
	}
	for _, state := range saved.Segments {
		p.check(p.index.Restore(p.segment(state.Sequence), state))
	}
	for i := saved.Before; i <= len(p.sealed); i++ {
		p.check(p.index.Begin(p.segment(i)))
		p.check(p.index.Load())
	}
}

// visible returns the rows that a query sees, sorted.
func (p *partition) visible() (rows []string) {
	var sources []segment.Source
	for _, s := range p.sealed {
		sources = append(sources, s.Source())
	}
	for sequence, source := range append(sources, p.mutable.Source()) {
		if p.index.part(sequence) == nil {
			continue
		}
		for row := range uint32(source.Len()) {
			if valid := p.index.Valid(sequence); valid == nil || valid.Contains(row) {
				rows = append(rows, spell(source, row))
			}
		}
	}
	slices.Sort(rows)
	return rows
}

func spell(source segment.Source, row uint32) string {
	var cells []string
	for _, field := range source.Schema().Fields {
		var v vector.Vector
		var nulls segment.Mask
		var elements []string
		column := source.Column(field.Name)
		column.Read(segment.Listed([]uint32{row}), &v)
		for i := range v.Elements() {
			switch value := v.Value(i); {
			case column.Nulls(int(row)/segment.BlockRows, &nulls) && nulls.Has(row):
				elements = []string{"-"}
			case field.Type == format.BigDecimal:
				text, _ := format.DecodeDecimal(value.Text)
				elements = append(elements, text)
			case field.Type.Kind() == format.KindText:
				elements = append(elements, value.Text)
			default:
				elements = append(elements, fmt.Sprint(float64(value.Int)+value.Float))
			}
		}
		cells = append(cells, strings.Join(elements, ","))
	}
	return strings.Join(cells, " ")
}

func (p *partition) want(rows ...string) {
	p.Helper()
	if got := p.visible(); !slices.Equal(got, rows) {
		p.Fatalf("got %q, want %q", got, rows)
	}
}

func byTime(u config.Upsert) Rules {
	if u.Comparison == nil {
		u.Comparison = []string{"t"}
	}
	return Rules{Upsert: &u}
}

func TestMergeStrategies(t *testing.T) {
	for _, c := range []struct {
		strategy     config.Strategy
		column       string
		values, want string
	}{
		{config.Overwrite, "STRING", "a b -", "b"},
		{config.Overwrite, "INT[]", "1,2 - 3", "3"},
		{config.ForceOverwrite, "STRING", "a b -", "-"},
		{config.Ignore, "STRING", "- a b", "a"},
		{config.Increment, "LONG", "- 2 - 3", "5"},
		{config.Increment, "DOUBLE", "0.5 0.25 1", "1.75"},
		{config.Increment, "BIG_DECIMAL", "0.1 0.2 -5", "-4.7"},
		{config.Increment, "INT", "- -", "-"},
		{config.Max, "INT", "3 9 - 4", "9"},
		{config.Min, "STRING", "m c x", "c"},
		{config.Append, "STRING[]", "b,a - a", "b,a,a"},
		{config.Union, "INT[]", "- 3,1 2,3", "1,2,3"},
	} {
		var rows []string
		for _, value := range strings.Fields(c.values) {
			rows = append(rows, "1 7 "+value)
		}
		// The row before may lie in the same batch, in memory or in a file.
		for _, apart := range []string{"together", "in batches", "in segments"} {
			t.Run(fmt.Sprint(c.strategy, " ", c.column, " ", apart), func(t *testing.T) {
				p := newPartition(t, "k:INT t:LONG x:"+c.column, byTime(config.Upsert{Partial: true, DefaultStrategy: c.strategy}))
				if apart == "together" {
					p.add(rows...)
				}
				for i := 0; i < len(rows) && apart != "together"; i++ {
					p.add(rows[i])
					if apart == "in segments" {
						p.seal()
					}
				}
				p.want("1 7 " + c.want)
			})
		}
	}
}

func TestDeletedKeyBlocksOlderRowsAndRevivesUnmerged(t *testing.T) {
	p := newPartition(t, "k:INT t:LONG n:LONG d:BOOLEAN",
		byTime(config.Upsert{Partial: true, DefaultStrategy: config.Increment, DeleteColumn: "d"}))
	p.add("1 1 10 0", "1 5 - 1", "1 4 10 0")
	p.want()
	p.add("1 5 1 -", "1 6 1 0")
	p.want("1 6 2 0")
}

func TestOutOfOrderRowsAreHiddenDroppedOrFlagged(t *testing.T) {
	for want, upsert := range map[string]config.Upsert{
		"a 5 -|a 4 -|a 5 -": {}, "a 5 -|a 5 -": {DropOutOfOrder: true}, "a 5 0|a 4 1|a 5 0": {OutOfOrderColumn: "late"},
	} {
		p := newPartition(t, "k:STRING t:DOUBLE late:BOOLEAN", byTime(upsert))
		outcome := p.add("a 5 -", "a 4 -", "a 5 -")
		var stored []string
		for row := range uint32(p.mutable.Len()) {
			stored = append(stored, spell(p.mutable.Source(), row))
		}
		last := uint32(len(stored) - 1)
		if got := strings.Join(stored, "|"); got != want || outcome.OutOfOrder != 1 ||
			!slices.Equal(p.index.Valid(0).ToArray(), []uint32{last}) {
			t.Errorf("stored %s, want %s; valid %v; %+v", got, want, p.index.Valid(0), outcome)
		}
	}
}

func TestEachRowIsComparedOnTheColumnThatItSets(t *testing.T) {
	p := newPartition(t, "k:INT a:LONG b:STRING", byTime(config.Upsert{Comparison: []string{"a", "b"}}))
	p.add("1 9 -", "1 - feb", "1 8 -", "1 - dec")
	p.want("1 - feb")
	p.seal()
	p.restart(true)
	p.add("1 8 -", "1 - february", "1 - feb")
	p.want("1 - february")
}

func TestPartsOfAKeyDoNotRunTogether(t *testing.T) {
	p := newPartition(t, "k:STRING l:STRING", Rules{Key: []string{"k", "l"}, Dedup: &config.Dedup{}})
	if outcome := p.add("ab c", "a bc", "ab c"); outcome.Duplicates != 1 {
		t.Errorf("%+v", outcome)
	}
	p.want("a bc", "ab c")
}

func TestTTLs(t *testing.T) {
	t.Run("dedup admits an expired key again", func(t *testing.T) {
		p := newPartition(t, "k:INT t:LONG", Rules{Dedup: &config.Dedup{TimeColumn: "t", MetadataTTL: 10}})
		p.add("1 0", "2 10", "1 10", "3 11", "1 11", "2 11")
		p.want("1 0", "1 11", "2 10", "3 11")
	})
	t.Run("upsert forgets an old key and keeps its row", func(t *testing.T) {
		p := newPartition(t, "k:INT t:LONG", byTime(config.Upsert{MetadataTTL: 10}))
		p.add("1 0", "2 1", "3 11")
		p.seal()
		if p.index.Len() != 2 {
			t.Errorf("%d keys are left, want 2", p.index.Len())
		}
		p.add("2 12")
		p.want("1 0", "2 12", "3 11")
	})
	t.Run("deletedKeysTTL forgets only deleted keys", func(t *testing.T) {
		p := newPartition(t, "k:INT t:LONG d:BOOLEAN", byTime(config.Upsert{DeleteColumn: "d", DeletedKeysTTL: 10}))
		p.add("1 5 1", "2 5 0", "3 15 1", "4 20 0")
		p.seal()
		p.add("1 1 0", "2 1 0", "3 1 0")
		p.want("1 1 0", "2 5 0", "4 20 0")
	})
}

// Replicas build the same bytes only if an index that was restarted goes on exactly as one that was not.
func TestRestartsChangeNothing(t *testing.T) {
	for name, rules := range map[string]Rules{
		"upsert with TTLs": byTime(config.Upsert{DeleteColumn: "d", MetadataTTL: 12, DeletedKeysTTL: 5, DropOutOfOrder: true}),
		"partial":          byTime(config.Upsert{Partial: true, DefaultStrategy: config.Max, DeleteColumn: "d", MetadataTTL: 12}),
		"two columns": byTime(config.Upsert{Partial: true, DefaultStrategy: config.Overwrite,
			Comparison: []string{"t", "s"}, DeleteColumn: "d"}),
		"text":             byTime(config.Upsert{Comparison: []string{"s"}}),
		"dedup":            {Dedup: &config.Dedup{}},
		"dedup with a TTL": {Dedup: &config.Dedup{TimeColumn: "t", MetadataTTL: 6}},
	} {
		t.Run(name, func(t *testing.T) {
			const columns = "k:INT t:LONG s:STRING d:BOOLEAN"
			random := rand.New(rand.NewPCG(7, 7))
			steady, restarted := newPartition(t, columns, rules), newPartition(t, columns, rules)
			for step := range 80 {
				var rows []string
				for range 1 + random.IntN(8) {
					cells := []string{fmt.Sprint(step - random.IntN(15)), fmt.Sprintf("%03d%s", step+random.IntN(9), "xxxx"[random.IntN(5):])}
					if name == "two columns" {
						cells[random.IntN(2)] = "-"
					}
					rows = append(rows, fmt.Sprintf("%d %s %s %d", random.IntN(30), cells[0], cells[1], random.IntN(6)/5))
				}
				steady.add(rows...)
				restarted.add(rows...)
				if random.IntN(5) == 0 {
					steady.seal()
					restarted.seal()
					if !bytes.Equal(steady.saved, restarted.saved) {
						t.Fatalf("step %d: the snapshots differ", step)
					}
				}
				if random.IntN(3) == 0 {
					restarted.restart(random.IntN(2) == 0)
				}
				if step%10 == 9 {
					restarted.want(steady.visible()...)
				}
				if restarted.index.Len() != steady.index.Len() {
					t.Fatalf("step %d: %d keys after restarts, %d without", step, restarted.index.Len(), steady.index.Len())
				}
			}
		})
	}
}

func TestOtherRowsDoNotMatch(t *testing.T) {
	rules := byTime(config.Upsert{DeleteColumn: "d"})
	p := newPartition(t, "k:INT t:LONG d:BOOLEAN", rules)
	p.add("1 1 0", "2 1 0")
	for rows, want := range map[string]bool{
		"1 1 0|2 1 0|3 1 0": true, "1 1 0": false, "2 1 0|1 1 0": false, "1 1 0|2 2 0": false, "1 1 0|2 1 1": false,
	} {
		other := newPartition(t, "k:INT t:LONG d:BOOLEAN", rules)
		other.add(strings.Split(rows, "|")...)
		if same, err := p.index.Matches(other.segment(0)); err != nil || same != want {
			t.Errorf("%s: matches is %t, %v", rows, same, err)
		}
	}
}

func TestDamagedSnapshotIsRefusedOrUnharmed(t *testing.T) {
	p := newPartition(t, "k:INT t:LONG", byTime(config.Upsert{}))
	p.add("1 1", "1 2")
	p.seal()
	for i := range p.saved {
		p.saved[i]++
		s, _, err := DecodeSnapshot(p.saved)
		if err == nil && (s.Before != 1 || s.DeadRows() != 1) {
			t.Fatalf("with byte %d changed it reads as %+v", i, s)
		}
		p.saved[i]--
	}
	if err := new(Snapshot).decodeHeader(`{"format": 3}`); err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Errorf("a newer snapshot gives %v", err)
	}
}

func TestTableHoldsAKeyInAtMost48Bytes(t *testing.T) {
	table := newTable(1, Memory{Budget: budget.NewPool(0)})
	defer table.free()
	hash := func(n int) xxh3.Uint128 { return xxh3.HashString128(strconv.Itoa(n)) }
	for n := range 400_000 {
		if err := table.reserve([]xxh3.Uint128{hash(n)}); err != nil {
			t.Fatal(err)
		}
		e, known := table.find(hash(n))
		e[wordValues] = uint64(n)
		if known || n > 150_000 && n%1000 == 0 && table.size() > 48*n {
			t.Fatalf("key %d: known %t, %d bytes in all", n, known, table.size())
		}
	}
	table.retain(func(e entry) bool { return e[wordValues]%3 == 0 })
	for n := range 400_000 {
		e := table.lookup(hash(n))
		if (e != nil) != (n%3 == 0) || e != nil && e[wordValues] != uint64(n) {
			t.Fatalf("key %d: %v", n, e)
		}
	}
}

// BenchmarkAdmit gives the cost of a row whose key is new four times in five. Its map grows with -benchtime.
func BenchmarkAdmit(b *testing.B) {
	rules := byTime(config.Upsert{})
	rules.Schema, rules.Key = columnsOf("k:LONG t:LONG"), []string{"k"}
	x, batch := New(rules, Memory{Budget: budget.NewPool(0)}), vector.NewBatch(rules.Schema)
	defer x.Close()
	if err := x.Begin(Segment{}); err != nil {
		b.Fatal(err)
	}
	for row := range int64(b.N) {
		key := row
		if row%5 == 4 {
			key = rand.Int64N(row)
		}
		batch[0].Ints, batch[1].Ints = append(batch[0].Ints, key), append(batch[1].Ints, row)
		if batch.Len() == 1024 {
			if _, _, err := x.Admit(&rules, batch); err != nil {
				b.Fatal(err)
			}
			batch.Reset()
		}
	}
}
