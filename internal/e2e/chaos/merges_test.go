//go:build integration

package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// startRewriting has every table rewritten all the time. The hybrid one rolls its stream up into its offline half.
func startRewriting(c *cluster, seed int) *operator {
	w := startWorkload(c, seed)
	w.tasks = `"AutoMergeTask": {"bufferTimePeriod": "0s"}, "UpsertCompactionTask": {}`
	for _, table := range keyedTables {
		c.controllers[0].Expect(http.StatusOK, "PUT", "/tables/"+table+"_REALTIME", w.config(table, 0))
	}
	w.tasks = `"RealtimeToOfflineSegmentsTask": {"mergeType": "rollup"}`
	c.controllers[0].Expect(http.StatusOK, "PUT", "/tables/"+hybrid+"_REALTIME", w.config(hybrid, 0))
	return &operator{workload: w, random: rand.New(rand.NewPCG(uint64(seed), 2))}
}

// harmlessAlterations change no digest, and can each be repeated.
var harmlessAlterations = []string{
	"DROP COLUMN IF EXISTS remark, ALTER COLUMN part TYPE LONG, ADD COLUMN IF NOT EXISTS note INT DEFAULT 1, ADD INDEX (amount)",
	"DROP COLUMN IF EXISTS remark, ADD COLUMN IF NOT EXISTS note INT, RENAME COLUMN note TO remark",
	"DROP COLUMN IF EXISTS remark, DROP INDEX IF EXISTS (amount)",
}

func (o *operator) alter(table string, turn int) error {
	return o.statement("ALTER TABLE " + table + " " + harmlessAlterations[turn%len(harmlessAlterations)])
}

// No rewrite or schema change may change an answer, or bring back the rows that are deleted meanwhile.
// GAMAY_FAULTS sets the number of faults.
func TestIntegrationRewritesUnderFaults(t *testing.T) {
	total, seed := fromEnvironment(t, "GAMAY_FAULTS", 2), fromEnvironment(t, "GAMAY_SEED", 1)
	random, c := rand.New(rand.NewPCG(uint64(seed), 0)), startCluster(t)
	o := startRewriting(c, seed)
	w := o.workload
	defer c.repeat(100*time.Millisecond, func() { w.feed(6) })()
	for _, broker := range c.controllers {
		for _, table := range modelledTables {
			defer c.repeat(100*time.Millisecond, func() { _ = w.ask(broker, table, time.Time{}) })()
		}
	}
	c.awaitRecovery(w.current())
	defer func() {
		if t.Failed() {
			t.Log("the tasks are ", c.controllers[0].Get("/tasks"))
		}
	}()

	nodes, faultDeck := slices.Concat(c.controllers, c.servers), &deck{random: random, size: len(faults)}
	for struck := 0; struck < total && !t.Failed(); struck++ {
		chosen, victim := faults[faultDeck.deal()], nodes[random.IntN(len(nodes))]
		if struck == 0 { // the one that does the rewriting
			chosen = faults[0]
			victim, _ = c.leader()
		}
		o.round([]fault{chosen}, []*apitest.Process{victim}, time.Duration(random.Int64N(int64(sessionTimeout))), func() {
			table := modelledTables[struck%len(modelledTables)]
			// These offsets were fed at the start, and the keys of their rows have had their last messages.
			err := o.deleteAmong(table, struck%2, 0, 2*modelledSegmentRows)
			if err := errors.Join(err, o.alter(table, struck), o.statement("OPTIMIZE TABLE "+table+" PURGE")); err != nil {
				t.Error(err)
			}
		})
	}
	for _, table := range append(slices.Clone(keyedTables), hybrid+"_OFFLINE") {
		apitest.Eventually(t, func() error {
			if !rewrittenName.MatchString(c.controllers[0].Get("/segments/" + table)) {
				w.feed(modelledSegmentRows / 4)
				return fmt.Errorf("no segment of %s has been rewritten", table)
			}
			return nil
		})
	}
	c.awaitRecovery(w.current())
	t.Logf("%d answers checked, %d with exceptions, %d not given", w.checked.Load(), w.flagged.Load(), w.failed.Load())
}

var rewrittenName = regexp.MustCompile(`_(merge|compact|move)_`)
