package agg

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
)

// visit is a row: a time, and a text that has the letter of each step which it meets.
type visit struct {
	time  int64
	steps string
}

const stepLetters = "abcd"

// naiveFunnel tries every choice of visits, as the manual defines a funnel.
type naiveFunnel struct {
	funnelRules
	visits []visit
}

func (n naiveFunnel) meets(i, step int) bool {
	return strings.Contains(n.visits[i].steps, stepLetters[step:step+1])
}

func (n naiveFunnel) mayFollow(chosen []int, next int) bool {
	if !n.meets(next, len(chosen)) {
		return false
	}
	if len(chosen) == 0 {
		return true
	}
	last, time := chosen[len(chosen)-1], n.visits[next].time
	for between := last + 1; between < next; between++ {
		if n.strictOrder || n.strictDeduplication && n.meets(between, len(chosen)-1) {
			return false
		}
	}
	gap := time - n.visits[last].time
	return time-n.visits[chosen[0]].time < n.window && gap <= n.maxStepDuration && (gap > 0 || !n.strictIncrease)
}

// search returns the longest chain that extends the chosen visits by those from a position on, and the most complete ones.
func (n naiveFunnel) search(chosen []int, from int) (best funnelOutcome) {
	if len(chosen) == n.steps {
		return funnelOutcome{n.steps, 1 + n.search(nil, from).completed}
	}
	best.furthest = len(chosen)
	for next := from; next < len(n.visits); next++ {
		if n.mayFollow(chosen, next) {
			found := n.search(append(slices.Clone(chosen), next), next+1)
			best = funnelOutcome{max(best.furthest, found.furthest), max(best.completed, found.completed)}
		}
	}
	return best
}

func naiveOutcome(rules funnelRules, visits []visit) funnelOutcome {
	var kept []visit
	for _, v := range visits {
		v.steps = strings.TrimRight(v.steps, stepLetters[rules.steps:])
		if v.steps != "" || rules.keepAll {
			kept = append(kept, v)
		}
	}
	// Visits of one time come by their first step, then by their last ones, and those without a step come after all.
	key := func(v visit) string {
		backwards := []byte(v.steps)
		slices.Reverse(backwards)
		return (v.steps + "z")[:1] + string(backwards)
	}
	slices.SortFunc(kept, func(a, b visit) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(key(a), key(b))) })
	return naiveFunnel{rules, kept}.search(nil, 0)
}

// randomVisits returns rows for bindCall, with their groups, and the visits of each group. A null text meets no step.
func randomVisits(random *rand.Rand, groupCount int) (columns vector.Batch, groups []uint32, visits [][]visit) {
	columns, visits = vector.Batch{vector.New(format.Int, false), vector.New(format.String, false)}, make([][]visit, groupCount)
	for range 8 * groupCount {
		g, v := random.IntN(groupCount), visit{time: random.Int64N(12) - 3}
		for _, letter := range stepLetters {
			if random.IntN(3) == 0 {
				v.steps += string(letter)
			}
		}
		timeless, null := random.IntN(20) == 0, random.IntN(20) == 0
		columns[0].Append(format.Value{Int: v.time, Null: timeless})
		columns[1].Append(format.Value{Text: v.steps, Null: null})
		groups = append(groups, uint32(g))
		if null {
			v.steps = ""
		}
		if !timeless {
			visits[g] = append(visits[g], v)
		}
	}
	return columns, groups, visits
}

func conditions(steps int) (list string) {
	for _, letter := range stepLetters[:steps] {
		list += fmt.Sprintf(", s LIKE '%%%c%%'", letter)
	}
	return list
}

func randomRules(random *rand.Rand) (rules funnelRules, arguments string) {
	rules = funnelRules{steps: 1 + random.IntN(4), window: 1 + random.Int64N(12), maxStepDuration: 100}
	arguments = fmt.Sprintf("n, %d, %d%s", rules.window, rules.steps, conditions(rules.steps))
	modes := []*bool{&rules.strictOrder, &rules.strictDeduplication, &rules.strictIncrease, &rules.keepAll}
	for i, name := range []string{"STRICT_ORDER", "strict_deduplication", "mode=strict_increase", "keep_all"} {
		if *modes[i] = random.IntN(3) == 0; *modes[i] {
			arguments += ", '" + name + "'"
		}
	}
	if random.IntN(3) == 0 {
		rules.maxStepDuration = 1 + random.Int64N(3)
		arguments += fmt.Sprintf(", 'maxStepDuration=%d'", rules.maxStepDuration)
	}
	return rules, arguments
}

func answerByGroup(t *testing.T, call string, columns vector.Batch, groups []uint32, groupCount int) *vector.Vector {
	t.Helper()
	f, inputs, err := bindCall(call, columns, dialect.Standard)
	if err != nil {
		t.Fatal(call, err)
	}
	result, err := answerInParts(f, inputs, groups, groupCount, 3, false)
	if err != nil {
		t.Fatal(call, err)
	}
	return result
}

func TestFunnelsAgreeWithANaiveEvaluator(t *testing.T) {
	const groupCount = 30
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		rules, arguments := randomRules(random)
		columns, groups, visits := randomVisits(random, groupCount)
		furthest := answerByGroup(t, "funnelMaxStep("+arguments+")", columns, groups, groupCount)
		completed := answerByGroup(t, "funnelCompleteCount("+arguments+")", columns, groups, groupCount)
		matched := answerByGroup(t, "funnelMatchStep("+arguments+")", columns, groups, groupCount)
		for g := range groupCount {
			want := naiveOutcome(rules, visits[g])
			flags := strings.Split(strings.Repeat("1", want.furthest)+strings.Repeat("0", rules.steps-want.furthest), "")
			got := funnelOutcome{int(furthest.Ints[g]), int(completed.Ints[g])}
			if got != want || printAnswer(matched, g) != "["+strings.Join(flags, ", ")+"]" {
				t.Fatalf("(%s) over %v gives %v and %s, want %v", arguments, visits[g], got, printAnswer(matched, g), want)
			}
		}
	}
}

func TestFunnelCountAgreesWithANaiveEvaluator(t *testing.T) {
	const groupCount = 200
	columns, groups, visits := randomVisits(rand.New(rand.NewPCG(3, 4)), groupCount)
	got := answerByGroup(t, "funnelCount(n"+conditions(3)+")", columns, groups, groupCount)
	for g := range groupCount {
		met := map[int64]string{} // the time stands for a user
		for _, v := range visits[g] {
			met[v.time] += v.steps
		}
		var want [3]int
		for _, letters := range met {
			for step := 0; step < 3 && strings.Contains(letters, stepLetters[step:step+1]); step++ {
				want[step]++
			}
		}
		if printAnswer(got, g) != fmt.Sprintf("[%d, %d, %d]", want[0], want[1], want[2]) {
			t.Fatalf("%v gives %s, want %v", visits[g], printAnswer(got, g), want)
		}
	}
}

func TestFunnelMistakes(t *testing.T) {
	for call, want := range map[string]string{
		"funnelMaxStep(s, 5, 1, n > 1)":                      "the time must be",
		"funnelMaxStep(n, 0, 1, n > 1)":                      "above 0",
		"funnelMaxStep(n, n, 1, n > 1)":                      "the window must be a constant",
		"funnelMaxStep(n, 5, 2, n > 1)":                      "2 steps, but 1 conditions",
		"funnelMaxStep(n, 5, 33, n > 1)":                     "from 1 to 32",
		"funnelMaxStep(n, 5, 2, n > 1, 'strict_order')":      "step 2 must be a condition",
		"funnelMaxStep(n, 5, 1, n > 1, n > 2)":               "must be a constant",
		"funnelMaxStep(n, 5, 1, n > 1, 'strict')":            "not one of strict_order",
		"funnelMaxStep(n, 5, 1, n > 1, 'maxStepDuration=0')": "above 0",
	} {
		if got, _ := answers(call, dialect.Standard); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", call, got, want)
		}
	}
}
