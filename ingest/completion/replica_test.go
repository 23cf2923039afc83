package completion

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

var errFault = errors.New("fault")

// A step is an event and the effects that it must have.
type step struct {
	event Event
	want  string
}

func stopped(offset int, reason Reason) Event {
	return Stopped{Position: Position{Offset: strconv.Itoa(offset), Rows: offset}, Reason: reason}
}

func reply(status Status) Event { return Replied{Reply{Status: status, Offset: "100"}} }

var (
	opened     = Recorded{}
	committing = Recorded{Record{Closed: true, End: "100", Rows: 100}}
	done       = Recorded{Record{Closed: true, Done: true, End: "100", Rows: 100, Hash: "h"}}
	built      = Built{File: File{Hash: "h", Rows: 100}}
	elected    = Replied{Reply{Status: Commit, Lease: 15 * time.Second}}
)

func spell(effects []Effect) string {
	var words []string
	for _, effect := range effects {
		word := strings.TrimPrefix(fmt.Sprintf("%T", effect), "completion.")
		switch e := effect.(type) {
		case Call:
			word = string(e.Kind) + "@" + e.Offset
		case Consume:
			word += e.Until
		case Cut:
			word += strconv.Itoa(e.Rows)
		case Build:
			if e.Lease != nil {
				word += "+lease"
			}
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestReplica(t *testing.T) {
	pauseless := ReplicaConfig{Pauseless: true, Peers: true, ReleaseForBuild: true, ReleaseForDownload: true, AcceptShortfall: true}
	for name, c := range map[string]struct {
		config ReplicaConfig
		steps  []step
	}{
		"a pauseless winner lets its successor start before it builds": {pauseless, []step{
			{opened, "Consume"},
			{stopped(100, RowLimit), "segmentConsumed@100"},
			{elected, "segmentCommitStart@100"},
			{reply(CommitContinue), "Release Build+lease"},
			{opened, ""}, // stale
			{built, "Adopt Upload"},
			{Uploaded{Err: errFault}, "segmentCommitEndWithMetadata@100"},
			{reply(CommitSuccess), "Finish"},
		}},
		"a blocking winner builds first, and cannot commit without the upload": {ReplicaConfig{}, []step{
			{opened, "Consume"},
			{stopped(100, TimeLimit), "segmentConsumed@100"},
			{elected, "Build+lease"},
			{built, "segmentCommitStart@100"},
			{reply(CommitContinue), "Upload"},
			{Uploaded{Err: errFault}, "segmentStoppedConsuming@100"},
			{reply(Processed), "Wait"},
			{Woke{}, "segmentConsumed@100"},
			{elected, "segmentCommitStart@100"},
			{reply(CommitContinue), "Upload"},
			{Uploaded{Location: "there"}, "segmentCommitEndWithMetadata@100"},
			{reply(Failed), "Wait"},
			{done, "Interrupt"},
			{Woke{}, "Adopt Release Finish"},
		}},
		"a replica catches up, keeps its build, and downloads if the hash differs": {pauseless, []step{
			{opened, "Consume"},
			{stopped(90, TimeLimit), "segmentConsumed@90"},
			{reply(CatchUp), "Consume100"},
			{stopped(100, ""), "segmentConsumed@100"},
			{reply(Hold), "Wait"},
			{committing, "Interrupt"},
			{Woke{}, "Release Build"},
			{Built{File: File{Hash: "other", Rows: 100}}, "Adopt segmentConsumed@100"},
			{reply(Keep), "Wait"},
			{done, "Interrupt"},
			{Woke{}, "Download"},
			{Downloaded{}, "Finish"},
		}},
		"a replica that overshot cuts, and replays if no file comes": {ReplicaConfig{Pauseless: true}, []step{
			{opened, "Consume"},
			{committing, "Interrupt"},
			{stopped(110, ""), "Cut100 Wait"},
			{Reingest{}, "Interrupt"},
			{Woke{}, "Rewind Consume100"},
			{stopped(100, ""), "Build"},
		}},
		"a replica that can neither catch up nor download tries them in turn": {pauseless, []step{
			{done, "Consume100"},
			{Stopped{Position: Position{Offset: "40", Rows: 40}, Err: errFault}, "Wait"},
			{Woke{}, "Release Download"},
			{Downloaded{Err: errFault}, "Wait"},
			{Woke{}, "Consume100"},
			{stopped(100, ""), "Build"},
			{built, "Adopt Finish"},
		}},
		"a short replay is abandoned unless the table accepts it": {ReplicaConfig{Pauseless: true}, []step{
			{committing, "Consume100"},
			{Reingest{}, ""},
			{Stopped{Position: Position{Offset: "100", Rows: 75}}, "Abandon Wait"},
			{done, "Interrupt"},
			{Woke{}, "Download"},
		}},
		"a file from before a restart is offered as it is": {ReplicaConfig{Pauseless: true, Found: &File{Hash: "h", Rows: 100}}, []step{
			{committing, "Adopt Release segmentConsumed@100"},
			{elected, "segmentCommitStart@100"},
			{reply(CommitContinue), "Upload"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c.config.Start = "0"
			c.config.Compare = func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
			r := NewReplica(c.config)
			for i, s := range c.steps {
				if got := spell(r.Step(s.event)); got != s.want {
					t.Fatalf("step %d, %T: got %q, want %q", i, s.event, got, s.want)
				}
			}
		})
	}
}
