package meta

import (
	"cmp"
	"regexp"
	"strconv"
	"time"
)

// Naming says who chose the name of an uploaded segment.
type Naming string

// The namings. Release 1 recorded neither.
const (
	NamedByUser   Naming = "user"
	NameGenerated Naming = "generated"
)

// generatedName matches the end of a name that a load makes up: the time in milliseconds, and a number.
var generatedName = regexp.MustCompile(`_(\d{13})_\d+$`)

// UserNamed reports whether someone may upload the segment again in order to replace it, so that its name must stay.
func (s *Segment) UserNamed() bool { return s.NamedBy() == NamedByUser }

// NamedBy says who chose the segment's name.
func (s *Segment) NamedBy() Naming {
	_, inferred := s.LoadStamp()
	if s.Stream != nil || inferred {
		return NameGenerated
	}
	return cmp.Or(s.Naming, NamedByUser)
}

// LoadStamp returns the time in the name of a segment that a load of release 1 has stored. Its record does not say who
// chose the name, so that is inferred: a load puts the present time into the names, and uploads the files right away.
func (s *Segment) LoadStamp() (ms int64, inferred bool) {
	if s.Stream != nil || s.Naming != "" {
		return 0, false
	}
	ms, stamped := stampOf(s.Name)
	return ms, stamped && time.UnixMilli(s.Created).Sub(time.UnixMilli(ms)).Abs() <= time.Hour
}

func stampOf(name string) (ms int64, stamped bool) {
	match := generatedName.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	ms, _ = strconv.ParseInt(match[1], 10, 64) // thirteen digits always fit
	return ms, true
}

// MayHaveMerged reports whether a name may be that of a segment which was rewritten because of its LoadStamp.
func (t *Table) MayHaveMerged(name string) bool {
	ms, stamped := stampOf(name)
	if !stamped {
		return false
	}
	for s := range t.Segments() {
		stamps := s.Origin().LoadStamps
		if stamps != nil && stamps.Min <= ms && ms <= stamps.Max {
			return true
		}
	}
	return false
}
