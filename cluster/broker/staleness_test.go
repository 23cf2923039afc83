package broker

import (
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/internal/config"
)

func twoPartitions(t *testing.T, extra string, servers ...string) *fixture {
	f := newFixture(t, config.Realtime, len(servers), extra, servers...)
	for partition := range 2 {
		f.add(consumed(partition, 0, meta.Done, servers...), consumed(partition, 1, meta.InProgress, servers...))
	}
	return f
}

func TestABrokerThatMayHaveMissedChangesSaysSo(t *testing.T) {
	f := twoPartitions(t, "", "a")
	f.age = meta.MaxStaleness
	f.expectCount(4, 0)
	f.age = time.Minute
	f.expectCount(4, engine.CodeSegmentsUnavailable)
	restricted := f.engine.Run(t.Context(), engine.Request{SQL: countAll}, f.broker.Restricted(func(string) bool { return true }))
	defer restricted.Release()
	if len(restricted.Exceptions) != 1 || !strings.Contains(restricted.Exceptions[0].Message, "ZooKeeper for 1m0s") {
		t.Errorf("a user with few rights gets %v", restricted.Exceptions)
	}
	for ms, code := range map[string]fault.Code{"60000": 0, "59999": fault.SegmentsUnavailable, "10": fault.Validation, "'x'": fault.Validation} {
		var got fault.Code
		for _, exception := range f.query("SET maxStalenessMs = " + ms + "; " + countAll).Exceptions {
			got = fault.Code(exception.ErrorCode)
		}
		if got != code {
			t.Errorf("maxStalenessMs = %s gives code %d, want %d", ms, got, code)
		}
	}
}

func TestEachPartitionIsTakenFromAReplicaThatIsCurrentInIt(t *testing.T) {
	for _, extra := range []string{"", `"upsertConfig":{"mode":"FULL"},`} {
		for turn := range 3 {
			f := twoPartitions(t, extra, "a", "b", "c")
			f.broker.turn.Store(uint64(turn))
			f.behind = map[string][]int{"a": {0}, "b": {1}, "c": {server.WholeServer}}
			for range 6 {
				f.expectCount(4, 0)
			}
			// An upsert partition's closed segments go with its tail.
			if asked := strings.Join(f.asked["b"], " "); extra != "" && !strings.HasSuffix(asked, "0-0 0-1+") {
				t.Errorf("b was asked for %s", asked)
			}
		}
	}
}

func TestAStaleAnswerSaysSoAndIsPreferredToAnIncompleteOne(t *testing.T) {
	for turn := range 2 {
		f := twoPartitions(t, `"upsertConfig":{"mode":"FULL"},`, "a", "b")
		f.broker.turn.Store(uint64(turn))
		f.behind["a"], f.down["b"] = []int{1}, true
		f.expectCount(4, engine.CodeSegmentsUnavailable)
		if message := f.query(countAll).Exceptions[0].Message; !strings.Contains(message, "stale: on server a, it is stuck") {
			t.Errorf("the exception is %s", message)
		}
	}
}

func TestAServerWithoutCapacityFailsOnlyWhatNoReplicaCanAnswer(t *testing.T) {
	shared := &budget.Server{Pool: budget.NewPool(1 << 20), PerQuery: 4 << 20}
	outOfMemory, tooLarge := shared.Open().Add(2<<20, "groups"), shared.Open().Add(8<<20, "groups")
	for _, refusal := range []error{outOfMemory, fault.NewOverloaded(fault.OutOfCapacity, "busy")} {
		f := twoPartitions(t, "", "a", "b", "c")
		f.refuses["a"], f.refuses["b"] = refusal, refusal
		for range 3 {
			f.expectCount(4, 0)
		}
		f.refuses["c"] = refusal
		answer := f.query(countAll)
		if len(answer.Exceptions) != 1 || answer.Exceptions[0].Message != refusal.Error() || len(answer.Rows()) > len("[]") {
			t.Errorf("with no capacity anywhere, the answer is %s with %v", answer.Rows(), answer.Exceptions)
		}
	}
	f := twoPartitions(t, `"upsertConfig":{"mode":"FULL"},`, "a", "b")
	f.refuses["a"], f.refuses["b"] = tooLarge, tooLarge
	if answer := f.query(countAll); len(answer.Exceptions) != 1 || len(f.asked) != 1 {
		t.Errorf("a query that is too large anywhere went to %v, and gave %v", f.asked, answer.Exceptions)
	}
}
