package deletion

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// model is what a table holds, by the manual's rules.
type model struct {
	kind
	random *rand.Rand
	rows   map[int]row // by id
	made   int
}

func newModel(k kind, seed uint64) *model {
	return &model{kind: k, random: rand.New(rand.NewPCG(seed, 7)), rows: map[int]row{}}
}

func (m *model) keyed() bool { return strings.Contains(m.settings, byKey) }

// next makes up some rows, and takes them in. With keys, many are updates, late rows, duplicates or deleted keys again.
func (m *model) next() (rows []row) {
	for range 1 + m.random.IntN(40) {
		m.made++
		r := row{ID: m.made, Customer: fmt.Sprint("c", m.random.IntN(6)), Amount: m.random.IntN(100), Time: epoch + int64(m.made)*hour/4}
		if m.keyed() {
			r.ID, r.Time = m.random.IntN(50), r.Time-int64(m.random.IntN(3)/2*m.random.IntN(40)*hour)
		}
		rows = append(rows, r)
		old, known := m.rows[r.ID]
		if known && (m.kind == dedup || r.Time < old.Time) {
			continue
		}
		if m.kind == partial {
			r.Amount += old.Amount
		}
		m.rows[r.ID] = r
	}
	return rows
}

// delete makes up a DELETE, carries it out, and returns it with the number of its rows.
func (m *model) delete() (sql string, count int) {
	n, since := m.random.IntN(6), epoch+int64(m.random.IntN(m.made+1))*hour/4
	choices := []struct {
		where   string
		matches func(row) bool
	}{
		{fmt.Sprintf("customer = 'c%d'", n), func(r row) bool { return r.Customer == fmt.Sprint("c", n) }},
		{fmt.Sprintf("t.id %% 7 = %d", n), func(r row) bool { return r.ID%7 == n }},
		{fmt.Sprintf("ts < %d AND amount >= 50", since), func(r row) bool { return r.Time < since && r.Amount >= 50 }},
		{fmt.Sprintf("id IN (SELECT id FROM t WHERE amount %% 6 = %d)", n), func(r row) bool { return r.Amount%6 == n }},
	}
	chosen, before := choices[m.random.IntN(len(choices))], len(m.rows)
	maps.DeleteFunc(m.rows, func(_ int, r row) bool { return chosen.matches(r) })
	return "DELETE FROM t WHERE " + chosen.where, before - len(m.rows)
}

const allRows = "SELECT id, customer, amount, ts FROM t ORDER BY id"

// answers returns what some queries give: one for all rows, and others that take shortcuts.
func (m *model) answers() map[string]string {
	all, totals := [][]any{}, map[string]int{}
	extremes := []any{len(m.rows), nil, nil}
	for _, id := range slices.Sorted(maps.Keys(m.rows)) {
		r := m.rows[id]
		all, totals[r.Customer] = append(all, []any{r.ID, r.Customer, r.Amount, r.Time}), totals[r.Customer]+r.Amount
		extremes[1], extremes[2] = cmp.Or(extremes[1], any(id)), id
	}
	customers, sums := [][]any{}, [][]any{}
	for _, customer := range slices.Sorted(maps.Keys(totals)) {
		customers, sums = append(customers, []any{customer}), append(sums, []any{customer, totals[customer]})
	}
	text := func(rows [][]any) string {
		encoded, _ := json.Marshal(rows)
		return string(encoded)
	}
	return map[string]string{
		allRows: text(all),
		"SELECT COUNT(*), MIN(id), MAX(id) FROM t":                         text([][]any{extremes}),
		"SELECT COUNT(*) FROM t":                                           text([][]any{{len(m.rows)}}),
		"SELECT DISTINCT customer FROM t ORDER BY customer":                text(customers),
		"SELECT customer, SUM(amount) FROM t GROUP BY customer ORDER BY 1": text(sums),
	}
}

func (m *model) expect(brokers ...apitest.Client) {
	for _, c := range brokers {
		c.T.Helper()
		for sql, rows := range m.answers() {
			c.ExpectRows(sql, rows)
		}
	}
}

func (m *model) await(c apitest.Client) {
	c.T.Helper()
	c.AwaitRows(allRows, m.answers()[allRows])
}

// indexes returns some, of which a sorted column moves the rows.
func (m *model) indexes() string {
	chosen := `"invertedIndexColumns": ["customer"], "sortedColumn": [` + []string{``, `"customer"`, `"amount"`}[m.random.IntN(3)] + `]`
	if m.kind != upsert && m.kind != partial && m.random.IntN(2) == 0 {
		chosen += `, "starTreeIndexConfigs": [{"dimensionsSplitOrder": ["customer"], "functionColumnPairs": ["COUNT__*", "SUM__amount"]}]`
	}
	return chosen
}

// seeds returns those of the runs. GAMAY_SEEDS asks for more.
func seeds() (all []uint64) {
	n, _ := strconv.ParseUint(os.Getenv("GAMAY_SEEDS"), 10, 64)
	for seed := range max(n, 1) {
		all = append(all, seed)
	}
	return all
}

func TestEveryKindOfTableAgreesWithAModel(t *testing.T) {
	for _, k := range kinds {
		for _, seed := range seeds() {
			t.Run(fmt.Sprint(k.name, " ", seed), func(t *testing.T) {
				t.Parallel()
				runModel(startNode(t), newModel(k, seed))
			})
		}
	}
}

func runModel(n *node, m *model) {
	m.create(n.Client, layout{indexes: m.indexes()})
	others := []struct {
		name string
		do   func()
	}{
		{"reload", func() { m.reload(n.Client, layout{indexes: m.indexes()}) }},
		{"restart", func() { n.restart() }},
		{"restart without files", func() { n.restart(".gamay", ".deletes", ".keys", ".dead") }},
		{"optimize", func() { n.Query("OPTIMIZE TABLE t") }},
		{"purge", func() { n.Query("OPTIMIZE TABLE t PURGE") }},
		{"backup and restore", func() {
			backup := n.Post("/backup", "")
			n.Delete("/tables/t?retention=0d")
			n.Post("/restore", backup)
		}},
	}
	for _, i := range slices.Concat(m.random.Perm(len(others)), m.random.Perm(len(others))[:2]) {
		for range 2 {
			rows := m.next()
			m.add(n.Client, rows...)
			switch {
			case m.kind == hybrid && m.random.IntN(2) == 0:
				m.await(n.Client)
				uploadAs(n.Client, fmt.Sprint("until_", m.made), rows...)
			case m.realtime && m.random.IntN(2) == 0:
				commit(n.Client)
			}
			sql, count := m.delete()
			n.ExpectRows(sql, fmt.Sprintf("[[%d]]", count))
			m.expect(n.Client)
		}
		m.add(n.Client, m.next()...)
		n.T.Log(others[i].name)
		others[i].do()
		m.await(n.Client)
		m.expect(n.Client)
	}
}
