package format

import (
	"errors"
	"fmt"
)

// ErrTooNew is wrapped by the error for a file that only a later release can read.
var ErrTooNew = errors.New("written by a newer release")

// DamageError says where and why a segment file cannot be read.
type DamageError struct {
	File    string
	Section string
	Offset  int64 // from the start of the file
	Err     error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("segment file %s, section %s, offset %d: %v", e.File, e.Section, e.Offset, e.Err)
}

func (e *DamageError) Unwrap() error { return e.Err }
