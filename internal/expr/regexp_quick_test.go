package expr

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

func oneOf(random *rand.Rand, options ...string) string { return options[random.IntN(len(options))] }

func randomRegexp(random *rand.Rand, depth int) (source string) {
	for range 1 + random.IntN(3) {
		atom := oneOf(random, "a", "b", "ab", "k", "S", "/", "é", "É", "世", ".", "[^/]", "[^é]", "[ab]", `\w`, `\W`, `\d`, `\pL`, `[^\x00-\x{10FFFF}]`,
			"^", "$", `\b`, `\B`, `\x{FFFD}`, `[\x{FFFD}b]`)
		if depth > 0 && random.IntN(3) == 0 {
			atom = randomRegexp(random, depth-1) + oneOf(random, "", "", "|", "|"+randomRegexp(random, depth-1))
			atom = oneOf(random, "(", "(", "(?:", "(?i:") + atom + ")"
		}
		source += atom + oneOf(random, "", "", "", "", "", "", "*", "+", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "{2,}", "{0}")
	}
	return source
}

func TestPatternsAgreeWithPackageRegexp(t *testing.T) {
	random, ev, quick := rand.New(rand.NewPCG(5, 5)), new(Evaluator), 0
	const patterns = 3000
	for range patterns {
		source := oneOf(random, "", "", "", "^", "(?i)", "(?s)", "(?m)", "(?U)") + randomRegexp(random, 2)
		p := must(compilePattern(source))
		quick += int(bit(p.quick != nil))
		texts, got := vector.New(format.String, false), make([]int64, 30)
		for range got {
			var text string
			for range random.IntN(2 << random.IntN(4)) {
				text += oneOf(random, "a", "a", "b", "ab", "A", "k", "\u212a", "s", "ſ", "/", "é", "É", "世", "7", "\n", "\xff", "\xe4\xb8", "\xa9")
			}
			texts.Append(textValue(text))
		}
		matchHolders(p.required, p.matches)(got, texts)
		for i, text := range texts.Texts {
			want := p.FindStringSubmatchIndex(text)
			if found := p.find(text, ev); !slices.Equal(found, want) || got[i] != bit(want != nil) {
				t.Fatalf("%q in %q: found %v and matched %d, want %v", source, text, found, got[i], want)
			}
			if all, want := p.all(text, ev), p.FindAllStringSubmatchIndex(text, -1); !slices.EqualFunc(all, want, slices.Equal) {
				t.Fatalf("%q in %q: all matches are %v, want %v", source, text, all, want)
			}
		}
	}
	if quick < patterns/2 {
		t.Errorf("only %d of %d patterns have a quick form", quick, patterns)
	}
}

func TestQuickPatternsGiveUpOnlyOnHardSearches(t *testing.T) {
	for _, c := range []struct {
		source, text string
		sure         bool
	}{
		{`^https?://(?:www[.])?([^/]+)/`, "https://www.shop.example/a/b", true},
		{`(\d+)-(\w+)$`, "order 12 of 2024-spring", true},
		{`^(a|aa)+b`, strings.Repeat("a", 200), false},
		{`.*.*=`, strings.Repeat("a", 200), false},
	} {
		if _, sure := must(compilePattern(c.source)).quick.search(c.text, nil); sure != c.sure {
			t.Errorf("%q in %q: sure is %t", c.source, c.text, sure)
		}
	}
}
