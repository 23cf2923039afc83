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
		pieces := draw([]string{"%", "%", "a", "A", "b", "a", "[", "@", "_", "É", "世", `\%`}, 5)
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
			letters := draw([]string{"a", "a", "A", "b", "B", "{", "[", "`", "é", "É", "世", "\xe4", "%", "\n"}, 1<<random.IntN(6))
			texts.Append(textValue(strings.Join(letters, ""))) // which lays most of them end to end
		}
		like := compileLike(strings.Join(pieces, ""), '\\', anyCase)
		like.matcher()(got, texts)
		test := like.test(Input(0, format.String, false))
		oracle := regexp.MustCompile(source + "$")
		for i, text := range texts.Texts {
			if got[i] != bit(oracle.MatchString(text)) {
				t.Fatalf("%q LIKE %q gave %d", text, strings.Join(pieces, ""), got[i])
			}
			if test != nil && got[i] != bit(test.Passes(textValue(text))) {
				t.Fatalf("%q LIKE %q differs from the test %+v", text, strings.Join(pieces, ""), test)
			}
		}
	}
}
