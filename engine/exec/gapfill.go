package exec

import (
	"cmp"
	"errors"

	"github.com/gamaydb/gamay/engine/gapfill"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/pool"
)

// Gapfill adds a row for each time bucket that a series lacks.
type Gapfill struct {
	Input Operator
	Fill  *gapfill.Fill
}

// maxFilledRows is far more than a chart shows, and catches a step or a range in the wrong unit.
const maxFilledRows = 1_000_000

// Columns implements Operator.
func (g *Gapfill) Columns() []format.Field { return g.Input.Columns() }

// Run implements Operator.
func (g *Gapfill) Run(env Env, sink Sink) error {
	kept := newBuffers(env, g.Columns(), "GAPFILL")
	if err := g.Input.Run(env, kept.add); err != nil {
		return err
	}
	rows, err := kept.concat(env)
	if err != nil {
		return err
	}
	affordable := env.Memory.Left() / (64 * len(rows))
	rows, err = g.Fill.Apply(rows, min(affordable, maxFilledRows), pool.Checkpoint{Context: env.Context})
	if errors.Is(err, gapfill.ErrTooManyRows) && affordable < maxFilledRows {
		err = cmp.Or(env.Memory.Add(env.Memory.Left()+1, "GAPFILL"), err) // the budget names its setting
	}
	if err = cmp.Or(err, env.Memory.Add(rows.Size(), "GAPFILL")); err != nil {
		return err
	}
	return env.push(rows, inOrder, sink)
}
