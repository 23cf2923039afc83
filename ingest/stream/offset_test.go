package stream

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestOffsetsCompareAsNumbersAndKeepTheirText(t *testing.T) {
	ascending := []string{
		"0", "9", "9:9", "9:10", "9:10:2", "9:10:10", "10", "18446744073709551615", "18446744073709551616",
		"49590338271490256608559692538361571095921575989136588898:0",
		"49590338271490256608559692538361571095921575989136588898:1",
		"49590338271490256608559692538361571095921575989136588899:0",
	}
	for i, a := range ascending {
		x, err := ParseOffset(a)
		if err != nil || x.String() != a {
			t.Fatalf("%s reads back as %v, %v", a, x, err)
		}
		for j, b := range ascending {
			if y, _ := ParseOffset(b); x.Compare(y) != cmp.Compare(i, j) || (x == y) != (i == j) {
				t.Errorf("%s compares to %s as %d", a, b, x.Compare(y))
			}
		}
	}
}

func TestBadOffsetsAreRefused(t *testing.T) {
	for _, text := range []string{"", "-1", "+1", "1:", ":1", "1:2:3:4", "1:2:4294967296", "1.5", "1_0", " 1",
		strings.Repeat("9", 58)} {
		if o, err := ParseOffset(text); err == nil {
			t.Errorf("%q reads as %v", text, o)
		}
	}
}

func TestJSONHoldsTextAndReadsABareNumberAsKafka(t *testing.T) {
	var r Range
	if err := json.Unmarshal([]byte(`{"from":12,"to":"13:4"}`), &r); err != nil || r != (Range{Offset1(12), Offset2(13, 4)}) {
		t.Fatalf("got %v, %v", r, err)
	}
	if text, _ := json.Marshal(r); string(text) != `{"from":"12","to":"13:4"}` {
		t.Fatalf("got %s", text)
	}
}

func TestCutAtEveryOffsetDropsAndRepeatsNothing(t *testing.T) {
	whole := Batch{Lost: Range{Offset1(1), Offset1(3)}, Next: Offset1(10), Ended: true}
	for _, n := range []uint64{4, 5, 8} {
		whole.Messages = append(whole.Messages, Message{Offset: Offset1(n), Next: Offset1(n + 1)})
	}
	for end, want := range map[uint64]int{1: 0, 2: 0, 3: 0, 4: 0, 5: 1, 6: 2, 7: 2, 8: 2, 9: 3, 10: 3, 11: 3} {
		head, rest := whole.Cut(Offset1(end))
		if len(head.Messages) != want || !reflect.DeepEqual(append(head.Messages[:want:want], rest.Messages...), whole.Messages) {
			t.Errorf("cut at %d gives %d and %d messages", end, len(head.Messages), len(rest.Messages))
		}
		if head.Next != Offset1(min(end, 10)) || head.Ended != (end >= 10) || head.Lag != int64(3-want) || rest.Next != whole.Next {
			t.Errorf("cut at %d: the head ends at %v, ended %v, lag %d", end, head.Next, head.Ended, head.Lag)
		}
		if head.Lost.To != Offset1(min(end, 3)) || rest.Lost.Empty() != (end >= 3) {
			t.Errorf("cut at %d loses %v and %v", end, head.Lost, rest.Lost)
		}
	}
}

func TestTextThatIsNoOffsetComesFirst(t *testing.T) {
	for pair, want := range map[[2]string]int{{"9", "10"}: -1, {"", "0"}: -1, {"", "junk"}: 0, {"1:2", "1:2"}: 0} {
		got, reversed := CompareOffsets(pair[0], pair[1]), CompareOffsets(pair[1], pair[0])
		if got != want || reversed != -want {
			t.Errorf("%q compare as %d, and reversed as %d", pair, got, reversed)
		}
	}
}
