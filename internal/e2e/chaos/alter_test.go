//go:build integration

package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// The table altered reads the topic of events. Its fourth column repeats seq, until it is dropped and added again.
const alteredSchema = `{"schemaName": "altered", "columnOrder": ["part", "seq", "ts"], "dimensionFieldSpecs": [
	{"name": "part", "dataType": "INT"}, {"name": "seq", "dataType": "INT"}, {"name": "extra", "dataType": "INT", "transformFunction": "seq"}],
	"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH"}]}`

// alterations can each be repeated, since a fault leaves open whether one was made.
var alterations = []string{
	"RENAME COLUMN part TO spare, RENAME COLUMN seq TO part, RENAME COLUMN spare TO seq",
	"ADD INDEX (part)",
	"RENAME COLUMN seq TO spare, RENAME COLUMN part TO seq, RENAME COLUMN spare TO part",
	"ALTER COLUMN part TYPE LONG, ALTER COLUMN seq TYPE LONG",
	"DROP COLUMN extra, ADD COLUMN extra INT",
	"DROP INDEX IF EXISTS (part, seq)",
}

// countAltered takes the columns by position. It returns the fewest rows of any partition, or -1 if the answer admits
// to being incomplete.
func (c *cluster) countAltered(broker *apitest.Process) int {
	answer, err := broker.Ask(`SELECT COUNT(*), COUNT(DISTINCT n), MAX(n) + 1, COUNT(x)
		FROM (SELECT * FROM altered) AS a (p, n, t, x) GROUP BY p`)
	var groups [][4]float64
	if err != nil || len(answer.Exceptions) > 0 || json.Unmarshal(answer.ResultTable.Rows, &groups) != nil {
		return -1
	}
	fewest, rows, extras := int(c.produced.Load()), 0.0, 0.0
	for _, g := range groups {
		if len(groups) > partitions || g[1] != g[0] || g[2] != g[0] {
			c.Errorf("%s has lost, doubled or misread rows: %v", broker.Address, groups)
		}
		fewest, rows, extras = min(fewest, int(g[0])), rows+g[0], extras+g[3]
	}
	if extras != 0 && extras != rows {
		c.Errorf("%s shows half of a dropped column: %v", broker.Address, groups)
	}
	if len(groups) < partitions {
		return 0
	}
	return fewest
}

// GAMAY_FAULTS sets the number of faults.
func TestIntegrationSchemaChangesUnderFaults(t *testing.T) {
	total, seed := fromEnvironment(t, "GAMAY_FAULTS", 2), fromEnvironment(t, "GAMAY_SEED", 1)
	random, c := rand.New(rand.NewPCG(uint64(seed), 0)), startCluster(t)
	config := realtimeConfig(replication, streamSettings(c.topic, segmentRows))
	c.controllers[0].CreateTable(alteredSchema, strings.Replace(config, `"events"`, `"altered"`, 1))
	stopProducing := c.repeat(100*time.Millisecond, func() { c.produce(5) })
	for _, broker := range c.controllers {
		defer c.repeat(50*time.Millisecond, func() { c.countAltered(broker) })()
	}
	var made, tried atomic.Int64
	stopAltering := c.repeat(300*time.Millisecond, func() {
		answer, err := c.controllers[tried.Add(1)%2].Ask("ALTER TABLE altered " + alterations[int(made.Load())%len(alterations)])
		if err == nil && len(answer.Exceptions) == 0 {
			made.Add(1)
		}
	})
	awaitAlterations := func(n int) {
		want := made.Load() + int64(n)
		apitest.Eventually(t, func() error {
			if made.Load() < want {
				return fmt.Errorf("%d of %d alterations were made", made.Load(), want)
			}
			return nil
		})
	}

	nodes, faultDeck := slices.Concat(c.controllers, c.servers), &deck{random: random, size: len(faults)}
	for struck := 0; struck < total && !t.Failed(); struck++ {
		awaitAlterations(2)
		chosen, victim := faults[faultDeck.deal()], nodes[random.IntN(len(nodes))]
		if struck == 0 {
			chosen, victim = faults[0], c.servers[0]
		}
		t.Logf("%s (node %s) after %d alterations", chosen.name, victim.Address, made.Load())
		heal := chosen.strike(c, victim)
		time.Sleep(time.Duration(random.Int64N(int64(sessionTimeout))))
		heal()
	}
	awaitAlterations(len(alterations))
	stopAltering()
	stopProducing()
	for _, broker := range c.controllers {
		apitest.Eventually(t, func() error {
			if rows := c.countAltered(broker); rows != int(c.produced.Load()) {
				return fmt.Errorf("%s counts %d of a partition's %d rows", broker.Address, rows, c.produced.Load())
			}
			return nil
		})
		broker.AwaitRows("SELECT COUNT(extra) FROM altered", "[[0]]")
	}
}
