package sealed

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/record"
)

// encodeIdentities returns the identities section, or nil if names tell the table's columns apart.
func encodeIdentities(s *format.Schema) []byte {
	hasID := func(field format.Field) bool { return field.ID != "" }
	if len(s.Dropped) == 0 && !slices.ContainsFunc(s.Fields, hasID) {
		return nil
	}
	var out record.Builder
	for _, field := range s.Fields {
		out.Text(field.ID)
	}
	out.U32(len(s.Dropped))
	for _, identity := range s.Dropped {
		out.Text(identity)
	}
	return out
}

func readIdentities(section *container.Section, s *format.Schema) {
	r, taken := record.Reader{Section: section}, map[string]bool{}
	for i := range s.Fields {
		at, field := r.At, &s.Fields[i]
		field.ID = r.Text("id")
		if taken[field.Identity()] {
			section.Fail(at, "two columns have the identity %q", field.Identity())
		}
		taken[field.Identity()] = true
	}
	for range r.Count("dropped columns", 4) {
		s.Dropped = append(s.Dropped, r.Text("identity"))
	}
}
