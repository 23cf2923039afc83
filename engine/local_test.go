package engine

import (
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
)

func TestSegmentsAreOnlyOneTable(t *testing.T) {
	e, schema := New(Options{}), parseSchema(t, "id INT")
	segments := []segment.Snapshot{sealed(t, schema, parseRows(t, schema, "1; 2"), index.Options{})}
	ask := func(sql string) error {
		_, err := e.Run(t.Context(), Request{SQL: sql}, &localTable{engine: e, segments: segments}).Collect(t.Context())
		return err
	}
	if err := ask("SELECT COUNT(*) FROM a JOIN A AS b USING (id)"); err != nil {
		t.Error(err)
	}
	if err := ask("SELECT COUNT(*) FROM a JOIN b USING (id)"); err == nil || !strings.Contains(err.Error(), "there is no table b") {
		t.Errorf("a second table gives %v", err)
	}
}
