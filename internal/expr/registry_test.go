package expr

import (
	"testing"

	"github.com/gamaydb/gamay/internal/dialect"
)

func TestDocumentedExamples(t *testing.T) {
	for _, family := range Families() {
		for _, fn := range family.Functions {
			if len(fn.Examples) == 0 || fn.Doc == "" || fn.Returns == "" {
				t.Errorf("%s needs a type, a description and an example", fn.Signature)
			}
			scope := Scope{Dialect: dialect.Standard, NullHandling: true}
			if fn.PinotOnly {
				scope = Scope{}
			}
			for _, example := range fn.Examples {
				if got := evaluate(example.SQL, scope, table{}, 1); got != example.Result {
					t.Errorf("%s: got %s, want %s", example.SQL, got, example.Result)
				}
			}
		}
	}
}
