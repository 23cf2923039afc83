package sealed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/sequence"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/internal/agg"
)

// defaultTreeValues is the most values that a dimension of the default tree has.
const defaultTreeValues = 10_000

// treePlan is a star-tree whose columns and functions are resolved.
type treePlan struct {
	segment.StarTreeOptions
	dimensions []*columnWriter
	aggregates []storedAggregate
	// Its columns of records are numbered from firstColumn: the dimensions, then the partials.
	firstColumn int
	parts       []part
}

type storedAggregate struct {
	key    string
	fn     *agg.Func
	column *columnWriter // nil for COUNT(*)
}

func (b *builder) planTrees() error {
	for i, opts := range b.opts.StarTrees {
		plan, err := b.planTree(opts)
		if err != nil {
			return fmt.Errorf("star-tree %d: %w", i, err)
		}
		b.trees = append(b.trees, plan)
	}
	if !b.opts.DefaultStarTree {
		return nil
	}
	plan := treePlan{}
	aggregates := []segment.Aggregate{{Function: "COUNT", Column: "*"}}
	for i := range b.columns {
		switch w := &b.columns[i]; {
		case w.field.Multi:
		case w.field.Role != format.Metric:
			w.defaultDimension = !w.opts.Raw
		case w.field.Type.Numeric():
			aggregates = append(aggregates, segment.Aggregate{Function: "SUM", Column: w.field.Name})
		}
	}
	err := b.planAggregates(&plan, aggregates)
	b.trees = append(b.trees, plan)
	return err
}

func (b *builder) planTree(opts segment.StarTreeOptions) (treePlan, error) {
	plan := treePlan{StarTreeOptions: opts}
	if len(opts.Dimensions) == 0 || len(opts.Aggregates) == 0 || opts.MaxLeafRecords < 0 {
		return plan, errors.New("it needs a dimension, an aggregate, and a limit on leaves that is not negative")
	}
	for _, name := range opts.Dimensions {
		w, err := b.findSingle("a dimension", name)
		if err != nil {
			return plan, err
		}
		if slices.Contains(plan.dimensions, w) {
			return plan, fmt.Errorf("%q is named twice as a dimension", name)
		}
		w.needsIDs, w.inTree = true, true
		plan.dimensions = append(plan.dimensions, w)
	}
	for _, name := range opts.SkipStar {
		if !slices.Contains(opts.Dimensions, name) {
			return plan, fmt.Errorf("%q is to get no star node, but is not a dimension", name)
		}
	}
	return plan, b.planAggregates(&plan, opts.Aggregates)
}

func (b *builder) planAggregates(plan *treePlan, aggregates []segment.Aggregate) (err error) {
	for _, a := range aggregates {
		var stored storedAggregate
		var field *format.Field
		if a.Column != "*" {
			if stored.column, err = b.find("the input of "+a.Function, a.Column); err != nil {
				return err
			}
			field, stored.column.inTree = stored.column.field, true
		}
		if stored.fn, err = agg.ForStarTree(a.Function, field); err != nil {
			return err
		}
		if stored.fn.Inputs == 0 {
			stored.column, a.Column = nil, "*"
		}
		stored.key = agg.Key(stored.fn, a.Column)
		if !slices.ContainsFunc(plan.aggregates, func(other storedAggregate) bool { return other.key == stored.key }) {
			plan.aggregates = append(plan.aggregates, stored)
		}
	}
	return nil
}

// settleTrees finishes the plans, now that the sizes of the dictionaries are known.
func (b *builder) settleTrees() {
	if b.opts.DefaultStarTree {
		b.trees[len(b.trees)-1].dimensions = b.defaultDimensions()
	}
	b.trees = slices.DeleteFunc(b.trees, func(plan treePlan) bool { return b.rows == 0 || len(plan.dimensions) == 0 })
	next := len(b.columns)
	for i := range b.trees {
		plan := &b.trees[i]
		plan.firstColumn, next = next, next+len(plan.dimensions)
		for _, a := range plan.aggregates {
			next += len(a.fn.Partials)
		}
	}
}

// defaultDimensions returns those with the most values first, and times last.
func (b *builder) defaultDimensions() (dimensions []*columnWriter) {
	for i := range b.columns {
		if w := &b.columns[i]; w.inDefaultTree() {
			dimensions = append(dimensions, w)
		}
	}
	slices.SortStableFunc(dimensions, func(x, y *columnWriter) int {
		return cmp.Or(cmp.Compare(x.field.Role, y.field.Role), cmp.Compare(y.values.Len(), x.values.Len()))
	})
	return dimensions
}

func (b *builder) encodeTree(ctx context.Context, number int) error {
	plan := &b.trees[number]
	err := b.guarded(func() error {
		tree, err := plan.build(ctx)
		if err != nil {
			return err
		}
		return plan.encode(number, tree)
	})
	if err != nil {
		return fmt.Errorf("star-tree %d: %w", number, err)
	}
	return nil
}

func (p *treePlan) build(ctx context.Context) (*startree.Tree, error) {
	var dimensions []startree.Dimension
	for _, w := range p.dimensions {
		skip := slices.Contains(p.SkipStar, w.field.Name)
		dimensions = append(dimensions, startree.Dimension{IDs: w.ids, Values: w.values.Len(), SkipStar: skip})
	}
	var aggregates []startree.Aggregate
	input := vector.Batch{new(vector.Vector)}
	for _, a := range p.aggregates {
		aggregates = append(aggregates, startree.Aggregate{Func: a.fn, Inputs: func(from, to int) vector.Batch {
			if a.column == nil {
				return nil
			}
			a.column.read(from, to, input[0])
			return input
		}})
	}
	return startree.Build(ctx, dimensions, aggregates, cmp.Or(p.MaxLeafRecords, startree.DefaultMaxLeaf))
}

func (p *treePlan) encode(number int, tree *startree.Tree) error {
	addColumn := func(data []byte) {
		p.parts = append(p.parts, part{container.SectionID{Owner: p.firstColumn + len(p.parts), Kind: container.SectionValues}, data})
	}
	var out record.Builder
	out.U32(tree.Len())
	out.U32(p.firstColumn)
	out.U32(len(p.dimensions))
	for i, w := range p.dimensions {
		out.U32(w.owner)
		addColumn(sequence.EncodeIDs(tree.IDs[i]))
	}
	out.U32(len(p.aggregates))
	for i, a := range p.aggregates {
		out.Text(a.key)
		out.U32(len(tree.Partials[i]))
		for _, partial := range tree.Partials[i] {
			out.Type(partial.Type)
			data, err := encodeValues(partial, sequence.TextOptions{})
			if err != nil {
				return err
			}
			addColumn(data)
		}
	}
	tree.Nodes.AppendTo(&out)
	p.parts = append(p.parts, part{container.SectionID{Owner: number, Kind: container.SectionStarTree}, out})
	return nil
}
