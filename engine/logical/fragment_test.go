package logical

import (
	"reflect"
	"testing"

	"github.com/gamaydb/gamay/internal/sql"
)

// A field that a fragment left behind would make a cluster answer differently from one node.
func TestFragmentsKnowEveryField(t *testing.T) {
	for kind, fields := range map[reflect.Type]int{
		reflect.TypeFor[Node]():          18,
		reflect.TypeFor[sql.Expr]():      12,
		reflect.TypeFor[sql.Modifiers](): 3,
		reflect.TypeFor[sql.Window]():    4,
		reflect.TypeFor[sql.Frame]():     4,
	} {
		if kind.NumField() != fields {
			t.Errorf("%v has %d fields, not %d: code the new ones in fragment.go or codec.Expr, if servers need them", kind, kind.NumField(), fields)
		}
	}
}
