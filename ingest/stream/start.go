package stream

import "time"

// A Start says where to begin reading a partition that has no stored offset. The zero Start is Largest.
type Start struct {
	smallest bool
	instant  time.Time
}

// Smallest starts at the oldest message that the stream still holds.
func Smallest() Start { return Start{smallest: true} }

// Largest starts after the newest message that can be read.
func Largest() Start { return Start{} }

// At starts at the first message whose timestamp is t or later, and is Largest if there is none.
// For a period, pass the present time less the period.
func At(t time.Time) Start { return Start{instant: t} }

// IsSmallest reports whether s is Smallest.
func (s Start) IsSmallest() bool { return s.smallest }

// Instant returns the time given to At, and false for Smallest and Largest.
func (s Start) Instant() (time.Time, bool) { return s.instant, !s.instant.IsZero() }
