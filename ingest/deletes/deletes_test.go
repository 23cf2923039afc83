package deletes

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

func TestASetSurvivesItsFileAndDamageIsNoticed(t *testing.T) {
	first, second := Key{"a", "01", 1}, Key{"a", "01", 2}
	var empty *Set
	old := empty.With(map[Key]*roaring.Bitmap{first: roaring.BitmapOf(1, 70_000)})
	set := old.With(map[Key]*roaring.Bitmap{first: roaring.BitmapOf(1, 2), second: roaring.Flip(roaring.New(), 0, 1<<20)})
	if empty.Count(first) != 0 || old.Count(first) != 2 || set.Count(first) != 3 || set.Only(func(k Key) bool { return k == second }).Of(first) != nil {
		t.Errorf("the counts are %d and %d", old.Count(first), set.Count(first))
	}
	file, data, err := set.Encode(t.Context(), 2)
	if err != nil {
		t.Fatal(err)
	}
	read, err := file.Decode(data)
	if err != nil || !maps.EqualFunc(read.bitmaps, set.bitmaps, func(a, b *roaring.Bitmap) bool { return a.Equals(b) }) {
		t.Errorf("it is read as %v, with %v", read, err)
	}
	later, _, _ := set.Encode(t.Context(), 3)
	if _, err := later.Decode(data); err == nil {
		t.Error("one version passes for another")
	}
	for i := range data {
		data[i] ^= 1
		if _, err := file.Decode(data); err == nil {
			t.Fatalf("a change to byte %d goes unnoticed", i)
		}
		data[i] ^= 1
	}
}

func TestRowsAreFoundWhereverTheyHaveMoved(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 2)), roaring.New()
	var order []uint32
	for _, row := range random.Perm(70_000) {
		order = append(order, uint32(row))
		if random.IntN(9) == 0 && row < 60_000 {
			rows.AddInt(row)
		}
	}
	places := Places(rows, order)
	for place, row := range order {
		if places.ContainsInt(place) != rows.Contains(row) {
			t.Fatalf("row %d is mistaken at place %d", row, place)
		}
	}
	if !Rows(places, order).Equals(rows) {
		t.Error("Rows does not undo Places")
	}
}
