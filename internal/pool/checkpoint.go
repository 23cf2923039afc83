package pool

import (
	"context"
	"fmt"
	"runtime/debug"
)

// Checkpoint ends a query from inside a long loop that has no error to return, such as the growth of a hash table.
// It unwinds to the enclosing step or Recover, and leaves the loop's data unusable. The zero value never does.
type Checkpoint struct{ Context context.Context }

// CheckEvery is how many iterations of a tight loop take about a millisecond at worst.
const CheckEvery = 1 << 15

type abort struct{ err error }

// Check unwinds if the query has ended.
func (c Checkpoint) Check() {
	if c.Context != nil && c.Context.Err() != nil {
		panic(abort{c.Context.Err()})
	}
}

// CheckAt calls Check now and then, given the number of an iteration.
func (c Checkpoint) CheckAt(i int) {
	if i%CheckEvery == CheckEvery-1 {
		c.Check()
	}
}

// Recover, when deferred, turns a checkpoint's unwinding or a bug into an error, so that neither ends the process.
func Recover(err *error) {
	switch r := recover().(type) {
	case nil:
	case abort:
		*err = r.err
	default:
		*err = &PanicError{Value: r, Stack: debug.Stack()}
	}
}

// PanicError reports a bug in a step.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("internal error: %v", e.Value) }
