package expr

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

func TestLikeAgreesWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	draw := func(alphabet []string, limit int) (drawn []string) {
		for range random.IntN(limit + 1) {
			drawn = append(drawn, alphabet[random.IntN(len(alphabet))])
		}
		return drawn
	}
	meanings := map[string]string{"%": ".*", "_": ".", `\%`: "%", "[": `\[`}
	for range 4000 {
		pieces := draw([]string{"%", "%", "a", "A", "b", "a", "[", "@", "_", "É", `\%`}, 5)
		if random.IntN(2) == 0 {
			pieces = append(append([]string{"%"}, pieces...), "%")
		}
		anyCase, source := random.IntN(2) == 0, "(?s)^"
		if anyCase {
			source = "(?is)^"
		}
		for _, piece := range pieces {
			if meaning, special := meanings[piece]; special {
				piece = meaning
			}
			source += piece
		}
		texts, got := &vector.Vector{Type: format.String}, make([]int64, 20)
		for range got {
			letters := draw([]string{"a", "a", "A", "b", "B", "{", "[", "`", "é", "%", "\n"}, 1<<random.IntN(6))
			texts.Texts = append(texts.Texts, strings.Join(letters, ""))
		}
		compileLike(strings.Join(pieces, ""), '\\', anyCase).matcher()(got, texts)
		oracle := regexp.MustCompile(source + "$")
		for i, text := range texts.Texts {
			if got[i] != bit(oracle.MatchString(text)) {
				t.Fatalf("%q LIKE %q gave %d", text, strings.Join(pieces, ""), got[i])
			}
		}
	}
}
