package commit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

// scene is a table with one partition, which starts at offset 10 on the servers a, b and c.
type scene struct {
	*testing.T
	machine *Machine
	view    *meta.View
	now     time.Time
	segment string
	// refuse makes the next write fail.
	refuse bool
}

func newScene(t *testing.T, settings ...string) *scene {
	s := &scene{T: t, machine: New(stream.CompareOffsets), now: time.Date(2026, 3, 1, 8, 5, 0, 0, time.UTC)}
	s.view = metatest.View(t, metatest.Config(t, config.Realtime, 3, settings...), "a", "b", "c")
	s.edit(func(c *meta.TableChange) {
		Open(s.table(), &meta.Partition{Offset: "10", Servers: []string{"a", "b", "c"}}, s.now, c)
	})
	s.segment = s.table().Partition(0).Consuming
	return s
}

func (s *scene) table() *meta.Table                { return s.view.TableByID(metatest.TableID) }
func (s *scene) edit(edit func(*meta.TableChange)) { s.view = metatest.Edit(s.view, edit) }

var kinds = map[string]completion.Kind{
	"consumed": completion.Consumed, "start": completion.CommitStart, "end": completion.CommitEnd,
	"extend": completion.ExtendLease, "stuck": completion.StoppedConsuming,
}

// play runs a script. A line is either "SERVER KIND OFFSET [DETAIL] -> STATUS [OFFSET]" or one of the commands below.
func (s *scene) play(script string) {
	s.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		request, want, _ := strings.Cut(strings.TrimSpace(line), " -> ")
		var got string
		switch words := append(strings.Fields(request), ""); words[0] {
		case "wait":
			wait, _ := time.ParseDuration(words[1])
			s.now = s.now.Add(wait)
		case "kill":
			s.view = s.view.WithInstance(words[1], nil)
		case "failover":
			s.machine = New(stream.CompareOffsets)
		case "refuse-write":
			s.refuse = true
		case "next":
			s.segment = s.table().Partition(0).Consuming
		case "records":
			got = s.records()
		default:
			reply := s.send(words[0], kinds[words[1]], words[2], words[3])
			got = string(reply.Status)
			if strings.Contains(want, " ") {
				got += " " + reply.Offset
			}
		}
		if got != want {
			s.Fatalf("%s: got %q, want %q", request, got, want)
		}
	}
}

// send takes detail for the reason of Consumed and CommitStart, and for the hash of CommitEnd.
// Each offset is a row, and a hash that starts with "local" has not been uploaded.
func (s *scene) send(server string, kind completion.Kind, offset, detail string) completion.Reply {
	req := completion.Request{Kind: kind, TableID: metatest.TableID, Segment: s.segment, Server: server, Reason: completion.Reason(detail)}
	req.Offset = offset
	_, _ = fmt.Sscan(offset, &req.Rows)
	if hash, local := strings.CutPrefix(detail, "local-"); kind == completion.CommitEnd {
		req.File = (&completion.File{Hash: hash, Rows: req.Rows})
		if !local {
			req.File.Location = "deep/" + hash
		}
	}
	return s.step(req)
}

func (s *scene) step(req completion.Request) completion.Reply {
	change := &meta.Change{}
	reply := s.machine.Step(s.view, req, s.now, change)
	if s.refuse && !change.Empty() {
		s.refuse = false
		return completion.Reply{Status: completion.Failed}
	}
	s.view = s.view.Apply(change)
	return reply
}

func (s *scene) records() string {
	var lines []string
	for segment := range s.table().Segments() {
		r := segment.Stream
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d:[%s,%s) %s %s", r.Sequence, r.Start, r.End, segment.Status, segment.Location)))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func TestPauselessScenarios(t *testing.T) {
	for name, script := range map[string]string{
		"closing a segment and opening its successor are one write": `
			a consumed 50 rowLimit -> COMMIT 50
			refuse-write
			a start 50 -> FAILED
			records -> 0:[10,) IN_PROGRESS
			a start 50 -> COMMIT_CONTINUE
			a start 50 -> COMMIT_CONTINUE
			records -> 0:[10,50) COMMITTING; 1:[50,) IN_PROGRESS
			b consumed 50 -> KEEP 50
			c consumed 60 -> DISCARD 50
			a end 50 h -> COMMIT_SUCCESS
			a end 50 h -> COMMIT_SUCCESS
			records -> 0:[10,50) DONE deep/h; 1:[50,) IN_PROGRESS`,
		"the highest offset wins": `
			a consumed 90 timeLimit -> HOLD
			b consumed 110 timeLimit -> HOLD
			c consumed 100 timeLimit -> CATCH_UP 110
			b consumed 110 timeLimit -> COMMIT 110
			a consumed 90 timeLimit -> CATCH_UP 110
			c consumed 110 timeLimit -> HOLD`,
		"a silent replica is waited for, but not for long": `
			a consumed 90 timeLimit -> HOLD
			b consumed 90 timeLimit -> HOLD
			wait 3s
			b consumed 90 timeLimit -> COMMIT
			c consumed 110 timeLimit -> HOLD
			b start 90 -> COMMIT_CONTINUE
			c consumed 110 timeLimit -> DISCARD 90`,
		"replicas that are stuck or dead are not waited for": `
			c consumed 500 timeLimit -> HOLD
			kill c
			b stuck 10 -> PROCESSED
			a consumed 90 timeLimit -> COMMIT 90`,
		"only the winner can commit, and only at its offset": `
			a start 50 -> HOLD
			a consumed 50 rowLimit -> COMMIT
			b start 50 -> HOLD
			b extend 50 -> HOLD
			a start 51 -> HOLD
			a end 50 h -> FAILED
			stranger consumed 50 -> FAILED
			b consumed 9 -> FAILED
			a start 50 -> COMMIT_CONTINUE
			b end 50 other -> KEEP
			a end 51 h -> DISCARD
			records -> 0:[10,50) COMMITTING; 1:[50,) IN_PROGRESS`,
		"the final write fails, and the leader changes": `
			a consumed 50 rowLimit -> COMMIT
			a start 50 -> COMMIT_CONTINUE
			refuse-write
			a end 50 h -> FAILED
			failover
			b consumed 50 -> KEEP
			a end 50 h -> COMMIT_SUCCESS
			records -> 0:[10,50) DONE deep/h; 1:[50,) IN_PROGRESS`,
		"a live builder keeps its turn, and a frozen one loses it": `
			a consumed 50 rowLimit -> COMMIT
			a start 50 -> COMMIT_CONTINUE
			wait 14s
			a extend 50 -> PROCESSED
			wait 14s
			b consumed 50 -> KEEP
			wait 1s
			b consumed 50 -> COMMIT
			a extend 50 -> HOLD
			a end 50 late -> KEEP
			b end 50 h -> COMMIT_SUCCESS
			a end 50 late -> DISCARD
			records -> 0:[10,50) DONE deep/h; 1:[50,) IN_PROGRESS`,
		"a dead winner is replaced at once": `
			a consumed 50 rowLimit -> COMMIT
			kill a
			b consumed 50 rowLimit -> COMMIT
			a start 50 -> HOLD`,
		"a copy that the deep store lacks is taken later": `
			a consumed 50 rowLimit -> COMMIT
			a start 50 -> COMMIT_CONTINUE
			a end 50 local-h -> COMMIT_SUCCESS
			b end 50 other -> DISCARD
			records -> 0:[10,50) DONE; 1:[50,) IN_PROGRESS
			b end 50 h -> COMMIT_SUCCESS
			records -> 0:[10,50) DONE deep/h; 1:[50,) IN_PROGRESS`,
		"a partition that has ended gets no successor": `
			a consumed 50 endOfPartitionGroup -> COMMIT
			a start 50 endOfPartitionGroup -> COMMIT_CONTINUE
			records -> 0:[10,50) COMMITTING`,
	} {
		t.Run(name, func(t *testing.T) { newScene(t).play(script) })
	}
}

func TestBlockingScenarios(t *testing.T) {
	for name, script := range map[string]string{
		"nothing is written until the end": `
			a consumed 50 rowLimit -> COMMIT
			a extend 50 -> PROCESSED
			a start 50 -> COMMIT_CONTINUE
			b consumed 50 rowLimit -> HOLD
			records -> 0:[10,) IN_PROGRESS
			a end 50 h -> COMMIT_SUCCESS
			records -> 0:[10,50) DONE deep/h; 1:[50,) IN_PROGRESS
			b consumed 50 -> KEEP
			c consumed 40 -> DISCARD`,
		"a new leader holds a new election": `
			a consumed 50 rowLimit -> COMMIT
			a start 50 -> COMMIT_CONTINUE
			failover
			a end 50 h -> HOLD
			b consumed 50 rowLimit -> COMMIT
			a end 50 h -> HOLD
			records -> 0:[10,) IN_PROGRESS`,
		"a winner that cannot build gives way": `
			a consumed 50 rowLimit -> COMMIT
			a stuck 50 -> PROCESSED
			b consumed 50 rowLimit -> COMMIT`,
	} {
		t.Run(name, func(t *testing.T) { newScene(t, metatest.Blocking).play(script) })
	}
}

func TestSegmentsAreNamedAsPinotNamesThem(t *testing.T) {
	if got, want := newScene(t).segment, "events__0__0__20260301T0805Z"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOffsetsOfSeveralPartsAreOrderedByTheirNumbers(t *testing.T) {
	newScene(t).play(`
		a consumed 11:10 timeLimit -> HOLD
		b consumed 11:9 timeLimit -> CATCH_UP 11:10`)
}

func TestAPartitionStopsClosingSegmentsWhileTooManyLackAFile(t *testing.T) {
	s := newScene(t)
	first := s.segment
	for i := range maxCommitting {
		s.play(fmt.Sprintf("a consumed %d rowLimit -> COMMIT\na start %[1]d -> COMMIT_CONTINUE\nnext", 20+i))
	}
	s.play("a consumed 99 rowLimit -> HOLD")
	s.segment = first
	s.play("a end 20 h -> COMMIT_SUCCESS\nnext\na consumed 99 rowLimit -> COMMIT")
}

func TestExpiredOffsetsAndAShortReplayAreRecordedAsLosses(t *testing.T) {
	s := newScene(t)
	s.play("a consumed 50 rowLimit -> COMMIT")
	req := completion.Request{Kind: completion.CommitStart, TableID: metatest.TableID, Segment: s.segment, Server: "a"}
	req.Position = completion.Position{Offset: "50", Rows: 30, Losses: []completion.Loss{{From: "10", To: "20"}}}
	s.step(req)
	req.Kind, req.File = completion.CommitEnd, &completion.File{Hash: "h", Rows: 23}
	s.step(req)

	done, losses := s.table().Segment(s.segment), s.table().Partition(0).Losses
	if done.Rows != 23 || done.Stream.LostRows != 7 || len(losses) != 2 || losses[0].To != "20" || !strings.HasPrefix(losses[1].Cause, "7 of the 30") {
		t.Errorf("the segment has %d rows and lost %d, and the losses are %+v", done.Rows, done.Stream.LostRows, losses)
	}
}

func TestARequestForAnotherIncarnationOfATableIsRefused(t *testing.T) {
	s := newScene(t)
	req := completion.Request{Kind: completion.Consumed, Table: "events_REALTIME", TableID: "old", Segment: s.segment, Server: "a"}
	if reply := s.step(req); reply.Status != completion.Failed || !strings.Contains(reply.Cause, "dropped") {
		t.Errorf("got %+v", reply)
	}
}
