package answer

import (
	"encoding/json"
	"testing"
)

func TestDifference(t *testing.T) {
	const ordered, unordered = "SELECT a FROM t order\nby a", "SELECT a FROM t"
	for _, c := range []struct{ sql, a, b, want string }{
		{ordered, `[[1,"x",null,[2.0]]]`, `[[1.0,"x",null,[2]]]`, ""},
		{ordered, `[[1.2E10]]`, `[[12000000000]]`, ""},
		{ordered, `[[0.30000000000000004]]`, `[[0.3]]`, ""},
		{ordered, `[[1e20]]`, `[[1.0000000000001e20]]`, ""},
		{ordered, `[]`, `null`, ""},
		{unordered, `[[10],[9.0]]`, `[[9],[1.0E1]]`, ""},
		{ordered, `[[1],[2]]`, `[[2],[1]]`, "row 1 is [1] against [2]"},
		{unordered, `[[1],[1],[2]]`, `[[2],[1],[2]]`, "row 2 is [1] against [2]"},
		{ordered, `[[1]]`, `[]`, "1 rows against 0"},
		{ordered, `[[1]]`, `[[1,2]]`, "row 1 is [1] against [1,2]"},
		{ordered, `[[0.3]]`, `[[0.300001]]`, "row 1 is [0.3] against [0.300001]"},
		{ordered, `[[1.0E12]]`, `[[1000000000001]]`, "row 1 is [1.0E12] against [1000000000001]"},
		{ordered, `[[9007199254740993]]`, `[[9007199254740992]]`, "row 1 is [9007199254740993] against [9007199254740992]"},
		{ordered, `[["1"]]`, `[[1]]`, `row 1 is ["1"] against [1]`},
		{ordered, `[[null]]`, `[[0]]`, "row 1 is [null] against [0]"},
	} {
		var a, b Rows
		if json.Unmarshal([]byte(c.a), &a) != nil || json.Unmarshal([]byte(c.b), &b) != nil {
			t.Fatalf("cannot read %s or %s", c.a, c.b)
		}
		if got := Difference(c.sql, a, b); got != c.want {
			t.Errorf("%s against %s: got %q, want %q", c.a, c.b, got, c.want)
		}
	}
}
