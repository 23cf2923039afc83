package hashtab

import "testing"

func TestShortTextsHaveHashesOfTheirOwn(t *testing.T) {
	texts, seen := []string{""}, map[uint64]string{}
	for i := 0; i < len(texts); i++ {
		text, h := texts[i], hashText(texts[i])
		if other, taken := seen[h]; taken || (h&inexact == 0) != (len(text) <= 7) {
			t.Fatalf("%q has the hash %x, as %q has", text, h, other)
		}
		seen[h] = text
		if len(text) < 8 {
			texts = append(texts, text+"\x00", text+"a", text+"\xff")
		}
	}
}
