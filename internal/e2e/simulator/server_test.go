package simulator

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/cluster/commit"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/stream"
)

const callTimeout = 5 * time.Second

var errFault = errors.New("fault")

// file is a built segment. A row is the offset of its message.
type file struct {
	hash string
	rows []int
}

func newFile(segment string, rows []int) file {
	return file{fmt.Sprint(segment, rows), slices.Clone(rows)}
}

func number(offset string) int {
	n, _ := strconv.Atoi(offset)
	return n
}

type server struct {
	node
	disk map[string]file
	// brokenUntil is when its builds stop failing.
	brokenUntil time.Time
	replicas    []*replica
	followed    int64 // the revision that they are in line with
}

func newServer(w *world, id string) *server {
	s := &server{node: node{world: w, id: id, role: meta.RoleServer}, disk: map[string]file{}}
	s.started, s.viewed = func() { s.replicas, s.followed = nil, 0 }, s.follow
	return s
}

// follow starts, informs and drops replicas as the server's view says.
func (s *server) follow() {
	if s.followed == s.view.Revision {
		return
	}
	s.followed = s.view.Revision
	t := s.view.TableByID(tableID)
	s.replicas = slices.DeleteFunc(s.replicas, func(r *replica) bool {
		if record := t.Segment(r.record.Name); record == nil || !record.AssignedTo(s.id) {
			s.tally["replicas dropped"]++
			r.dropped = true
			delete(s.disk, r.record.Name)
			s.report(r.record.Name, meta.Replica{})
		}
		return r.dropped
	})
	for _, record := range bySequence(t) {
		if record.AssignedTo(s.id) && s.replica(record.Name) == nil {
			s.replicas = append(s.replicas, newReplica(s, t, record))
		}
	}
	for _, r := range s.replicas {
		if record := t.Segment(r.record.Name); record != r.record || !r.informed {
			r.inform(record)
		}
	}
	s.read()
}

func (s *server) replica(name string) *replica {
	for _, r := range s.replicas {
		if r.record.Name == name {
			return r
		}
	}
	return nil
}

// read lets each consumer take what the stream has for it.
func (s *server) read() {
	for _, r := range s.replicas {
		r.read()
	}
	s.checkRowsOnce()
}

// call sends a request to the controller that the server takes for the leader. Exactly one reply reaches done.
func (s *server) call(req completion.Request, done func(completion.Reply)) {
	answered := false
	answer := func(reply completion.Reply) {
		if !answered {
			answered = true
			done(reply)
		}
	}
	s.after(callTimeout, func() { answer(completion.Reply{Status: completion.Failed}) })
	for _, c := range s.controllers {
		if c.id != s.view.Leader.ID {
			continue
		}
		run := s.runs
		s.send(&c.node, func() {
			reply := c.complete(req)
			s.logf("%s %s %s at %s: %s says %s %s", s.id, req.Segment, req.Kind, req.Offset, c.id, reply.Status, reply.Cause)
			s.tally[string(reply.Status)]++
			if s.runs == run {
				s.send(&s.node, func() { answer(reply) })
			}
		})
	}
}

// replica drives one completion.Replica, as package live does.
type replica struct {
	*server
	record  *meta.Segment
	machine *completion.Replica

	at      int   // the next offset to read
	rows    []int // what answers queries
	sealed  *file // the file that they come from, if any
	built   file
	problem string
	// consume is the activity while rows are being read, and overdue says that the time limit has passed.
	consume *completion.Consume
	overdue bool
	// activity numbers the activities, so that one which was interrupted is not heard from.
	activity int
	waiting  bool

	informed, released, finished, storing, dropped bool
}

func newReplica(s *server, t *meta.Table, record *meta.Segment) *replica {
	r := &replica{server: s, record: record, at: number(record.Stream.Start)}
	if record.Rewritten != nil {
		r.released = true
		r.fetchMerged()
		return r
	}
	config := completion.ReplicaConfig{
		Identity: completion.Request{TableID: t.ID, Segment: record.Name, Server: s.id, Partition: record.Stream.Partition},
		Start:    record.Stream.Start, Compare: stream.CompareOffsets,
		Pauseless: t.Config.Stream.Pauseless, Peers: t.Config.PeerDownload != "",
		ReleaseForBuild: true, ReleaseForDownload: true,
	}
	if found, ok := s.disk[record.Name]; ok && record.Status != meta.InProgress && len(found.rows) == record.Rows {
		r.built, config.Found = found, &completion.File{Hash: found.hash, Rows: len(found.rows)}
	} else if record.Status == meta.Committing {
		s.tally["committing segments replayed"]++
	}
	r.machine = completion.NewReplica(config)
	r.later(2*time.Second+s.upTo(20*time.Second), func() {
		r.overdue = true
		r.read()
	})
	return r
}

func (r *replica) later(wait time.Duration, do func()) {
	r.after(wait, func() {
		if !r.dropped {
			do()
		}
	})
}

func (r *replica) inform(record *meta.Segment) {
	r.record, r.informed = record, true
	if record.Rewritten != nil {
		return
	}
	r.step(completion.Recorded{Record: record.Record()})
	if record.Repairer == r.id && record.Status == meta.Committing {
		r.tally["reingestions asked for"]++
		r.step(completion.Reingest{})
	}
	r.storeIfAsked()
}

func (r *replica) step(event completion.Event) {
	for _, effect := range r.machine.Step(event) {
		r.perform(effect)
	}
	report := meta.Replica{State: meta.Consuming, Problem: r.problem}
	if r.sealed != nil {
		report.State, report.Hash = meta.Online, r.sealed.hash
	}
	r.report(r.record.Name, report)
}

// end ends the present activity after a while, with the event that outcome gives then.
func (r *replica) end(wait time.Duration, outcome func() completion.Event) {
	r.activity++
	activity := r.activity
	r.later(wait, func() {
		if r.activity == activity {
			r.activity++
			r.waiting = false
			r.step(outcome())
			r.server.read()
		}
	})
}

func (r *replica) perform(effect completion.Effect) {
	switch e := effect.(type) {
	case completion.Consume:
		r.consume = &e
	case completion.Call:
		r.call(e.Request, func(reply completion.Reply) {
			r.end(0, func() completion.Event { return completion.Replied{Reply: reply} })
		})
	case completion.Build:
		r.end(r.workTime(), r.build)
		r.renew(e.Lease)
	case completion.Upload:
		r.end(r.workTime(), r.upload)
		r.renew(e.Lease)
	case completion.Download:
		r.end(r.workTime(), r.download)
	case completion.Wait:
		r.waiting = true
		r.end(e.For, func() completion.Event { return completion.Woke{} })
	case completion.Interrupt:
		if r.waiting {
			r.end(0, func() completion.Event { return completion.Woke{} })
		} else if r.consume != nil {
			r.stop("", nil)
		}
	case completion.Cut:
		r.tally["overshoots cut"]++
		r.rows = r.rows[:e.Rows]
	case completion.Rewind:
		r.tally["rewinds"]++
		r.at, r.rows = number(r.record.Stream.Start), nil
	case completion.Adopt:
		r.install(r.built)
	case completion.Release:
		r.released = true
	case completion.Abandon:
		r.failf("%s abandoned %s, though the stream has all its messages", r.id, r.record.Name)
	case completion.Finish:
		r.finished = true
		r.storeIfAsked()
	}
}

// workTime is sometimes longer than a lease.
func (r *replica) workTime() time.Duration {
	if r.unlucky() {
		return r.upTo(2 * commit.Lease)
	}
	return r.upTo(time.Second)
}

func (r *replica) renew(lease *completion.Lease) {
	if activity := r.activity; lease != nil {
		r.later(lease.Every, func() {
			if r.activity == activity {
				r.call(lease.Request, func(completion.Reply) {})
				r.renew(lease)
			}
		})
	}
}

// read takes rows from the stream if the replica is consuming, and the segments before it have let it.
func (r *replica) read() {
	from := r.record.Stream
	if r.consume == nil || slices.ContainsFunc(r.replicas, func(other *replica) bool {
		return other.record.Stream.Partition == from.Partition && other.record.Stream.Sequence < from.Sequence && !other.released
	}) {
		return
	}
	exact, until := r.consume.Until != "", r.logEnd(from.Partition)
	if exact {
		until = number(r.consume.Until)
	} else if r.overdue || from.ForceCommit {
		until = min(until, r.at+r.random.IntN(3)) // replicas stop at different places
	}
	for _, offset := range r.messages(from.Partition, r.at, until) {
		r.rows, r.at = append(r.rows, offset), offset+1
		if !exact && len(r.rows) >= from.FlushRows {
			r.stop(completion.RowLimit, nil)
			return
		}
	}
	switch r.at = max(r.at, until); {
	case exact:
		r.stop("", nil)
	case from.ForceCommit:
		r.stop(completion.ForceCommit, nil)
	case r.overdue && len(r.rows) > 0:
		r.stop(completion.TimeLimit, nil)
	case r.unlucky():
		r.stop("", errFault)
	case r.at < r.logEnd(from.Partition): // a real consumer fetches again, whether or not more is produced
		r.later(100*time.Millisecond, r.read)
	}
}

func (r *replica) stop(reason completion.Reason, err error) {
	r.consume = nil
	r.end(0, func() completion.Event {
		return completion.Stopped{Position: completion.Position{Offset: strconv.Itoa(r.at), Rows: len(r.rows)}, Reason: reason, Err: err}
	})
}

func (r *replica) outcome(failed bool, what string) error {
	r.problem = ""
	if !failed {
		return nil
	}
	r.problem = what + " failed"
	r.tally[what+"s failed"]++
	return errFault
}

func (r *replica) build() completion.Event {
	if err := r.outcome(r.now.Before(r.brokenUntil), "build"); err != nil {
		return completion.Built{Err: err}
	}
	r.built = newFile(r.record.Name, r.rows)
	r.disk[r.record.Name], r.everDurable[r.built.hash] = r.built, true
	return completion.Built{File: completion.File{Hash: r.built.hash, Rows: len(r.built.rows)}}
}

func (r *replica) upload() completion.Event {
	if r.deepDown {
		return completion.Uploaded{Err: errFault}
	}
	r.deep[r.built.hash] = r.built
	return completion.Uploaded{Location: r.built.hash}
}

func (r *replica) download() completion.Event {
	got, ok := r.deep[r.record.Location]
	if ok = ok && !r.deepDown; !ok {
		for _, peer := range r.servers {
			if held := peer.disk[r.record.Name]; !ok && peer.up && held.hash != "" && held.hash == r.record.Hash {
				r.tally["files fetched from peers"]++
				got, ok = held, true
			}
		}
	}
	if ok {
		r.disk[r.record.Name] = got
		r.install(got)
	}
	return completion.Downloaded{Err: r.outcome(!ok, "download")}
}

func (r *replica) install(f file) {
	r.sealed, r.rows, r.problem = &f, f.rows, ""
	record := r.table().Segment(r.record.Name)
	if record == nil { // merged away, which this server has yet to hear of
		return
	}
	if want := r.rowsOf(record); !slices.Equal(f.rows, want) {
		r.failf("%s serves %s with rows %v, want %v", r.id, r.record.Name, f.rows, want)
	}
}

// storeIfAsked copies the file to the deep store, for as long as the record asks this server to.
func (r *replica) storeIfAsked() {
	if r.storing || !r.finished || r.record.Repairer != r.id || r.record.Location != "" {
		return
	}
	r.storing = true
	r.later(r.upTo(2*time.Second), func() {
		if !r.deepDown {
			r.tally["missing copies uploaded"]++
			r.deep[r.sealed.hash] = *r.sealed
			r.call(completion.Request{Kind: completion.CommitEnd, TableID: tableID, Segment: r.record.Name, Server: r.id,
				File: &completion.File{Hash: r.sealed.hash, Location: r.sealed.hash}}, func(completion.Reply) {})
		}
		r.storing = false
		r.storeIfAsked()
	})
}
