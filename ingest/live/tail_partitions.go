package live

import (
	"maps"
	"slices"
	"sync"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	partitioning "github.com/gamaydb/gamay/index/partition"
	"github.com/gamaydb/gamay/ingest/completion"
)

// TailPartitions returns, by the identity of each partitioned column, the partitions that the rows of a snapshot's tails may fall in. It
// reads the rows, since a stream's producer may have sent any key anywhere. A column that it cannot read is left out.
func (t *Table) TailPartitions(s *Snapshot) map[string]completion.Partitions {
	inTail := map[string]bool{}
	for _, p := range s.picks {
		inTail[p.name] = p.inTail
	}
	found := map[string]completion.Partitions{}
	if slices.ContainsFunc(s.Cold, func(c segment.Cold) bool { return inTail[c.Name()] }) {
		return found
	}
	spec := t.currentSpec()
	for column, options := range spec.Config.IndexOptions().Columns {
		if options.Partition.Count == 0 {
			continue
		}
		field := spec.Schema.Field(column)
		by := partitionedColumn{field.Identity(), field.Type, options.Partition}
		seen, known := map[int]bool{}, true
		for i, c := range s.held {
			if known && inTail[s.Segments[i].Name] {
				known = c.partitions.addTo(seen, s.Segments[i].Source, by)
			}
		}
		if known {
			found[by.identity] = completion.Partitions{Function: by.Function, Count: by.Count, Seen: slices.Sorted(maps.Keys(seen))}
		}
	}
	return found
}

type partitionedColumn struct {
	identity string
	dataType format.Type
	segment.Partitioning
}

// growingPartitions keeps the partitions of a consuming segment, so that each row's is worked out once.
type growingPartitions struct {
	mu      sync.Mutex
	columns map[partitionedColumn]*seenPartitions
}

type seenPartitions struct {
	rows int
	seen map[int]bool
}

// addTo adds the partitions of a source's rows to seen, and reports whether it could.
func (g *growingPartitions) addTo(seen map[int]bool, source segment.Source, by partitionedColumn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.columns == nil {
		g.columns = map[partitionedColumn]*seenPartitions{}
	}
	if g.columns[by] == nil {
		g.columns[by] = &seenPartitions{seen: map[int]bool{}}
	}
	p := g.columns[by]
	if err := source.Guard(func() { p.extend(source, by) }); err != nil {
		return false
	}
	maps.Copy(seen, p.seen)
	return p.rows >= source.Len()
}

func (p *seenPartitions) extend(source segment.Source, by partitionedColumn) {
	function, err := partitioning.New(by.Function, by.Count)
	column := segment.ColumnOf(source, &format.Field{ID: by.identity, Type: by.dataType})
	if err != nil || column == nil || column.Field().Multi {
		return
	}
	var values vector.Vector
	for p.rows < source.Len() {
		block := p.rows / segment.BlockRows
		column.Read(segment.WholeBlock(block, source.Len()), &values)
		for i := p.rows % segment.BlockRows; i < values.Len(); i++ {
			p.seen[function.Of(values.Value(i))] = true
		}
		p.rows = block*segment.BlockRows + values.Len()
	}
}
