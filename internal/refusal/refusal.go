// Package refusal marks an error with the reason that a request was turned down, so that the reason survives
// wrapping, the trip between nodes and the way out through the HTTP API.
package refusal

import (
	"errors"
	"fmt"
)

// Kind is a reason to refuse. Its number is the HTTP status that reports it.
type Kind int

// The kinds.
const (
	Invalid         Kind = 400
	Unauthenticated Kind = 401
	Forbidden       Kind = 403
	NotFound        Kind = 404
	WrongMethod     Kind = 405
	Timeout         Kind = 408
	Conflict        Kind = 409
	NotReady        Kind = 412
	TooLarge        Kind = 413
	Overloaded      Kind = 429
	Internal        Kind = 500
	Unavailable     Kind = 503
)

type marked struct {
	kind Kind
	error
}

func (m marked) Unwrap() error { return m.error }

// Errorf is fmt.Errorf for an error of this kind.
func (k Kind) Errorf(format string, args ...any) error { return k.Wrap(fmt.Errorf(format, args...)) }

// Wrap marks err, keeping its text. An error that is nil or already marked stays as it is.
func (k Kind) Wrap(err error) error {
	if _, ok := errors.AsType[marked](err); ok || err == nil {
		return err
	}
	return marked{k, err}
}

// KindOf returns the mark on err, or Internal if there is none.
func KindOf(err error) Kind {
	if m, ok := errors.AsType[marked](err); ok {
		return m.kind
	}
	return Internal
}
