package expr

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/valyala/fastjson"
)

func randomJSON(random *rand.Rand, depth int) string {
	space := func() string { return oneOf(random, "", "", "", " ", "\n\t") }
	kind := random.IntN(5)
	if depth == 0 || kind == 0 {
		return oneOf(random, `"x"`, `""`, `"a longer text, with } and ]"`, `"a \"quoted\" word\\"`, `"\u00e9"`, "7", "-1.5e+3", "true", "false", "null", "NaN", "-inf")
	}
	items := make([]string, random.IntN(4))
	for i := range items {
		items[i] = space() + randomJSON(random, depth-1) + space()
		if kind > 1 {
			items[i] = space() + oneOf(random, `"a"`, `"a"`, `"b"`, `"b"`, `"ab"`, `"\u0061"`) + space() + ":" + items[i]
		}
	}
	if kind == 1 {
		return "[" + strings.Join(items, ",") + space() + "]"
	}
	return "{" + strings.Join(items, ",") + space() + "}"
}

func TestScanningJSONAgreesWithParsingIt(t *testing.T) {
	random, narrowed, fitted := rand.New(rand.NewPCG(6, 6)), 0, 0
	follow := func(text string, steps []jsonStep) string {
		root, _ := fastjson.Parse(text)
		return fmt.Sprint(find(nil, root, steps))
	}
	leaves := regexp.MustCompile(`"x"|7|true|null`)
	for range 10_000 {
		spelling := "$" + oneOf(random, ".a", ".b", "[0]") + oneOf(random, "", "", ".a", "[1]", "[-1]", ".b.a")
		path, model := must(compileJSONPath(spelling)), randomJSON(random, 3)
		var shape jsonShape
		for range 6 {
			document := leaves.ReplaceAllStringFunc(model, func(leaf string) string {
				return oneOf(random, leaf, leaf, randomJSON(random, 0), randomJSON(random, random.IntN(2)))
			})
			if random.IntN(3) == 0 {
				at := random.IntN(len(document))
				document = document[:at] + oneOf(random, "", ",", `"`, `\`, "}", "]", "1", "\x00") + oneOf(random, "", document[at:], document[at+1:])
			}
			text, steps := shape.narrow(path, document)
			narrowed += int(bit(text != "" && len(steps) == 0))
			if got, want := follow(text, steps), follow(document, path.steps); got != want {
				t.Fatalf("%s of %q is %s, want %s", spelling, document, got, want)
			}
		}
		fitted += 6 - shape.misses
	}
	if narrowed < 500 || fitted < 5000 {
		t.Errorf("the scanner found only %d values, and %d documents fitted a shape", narrowed, fitted)
	}
}
