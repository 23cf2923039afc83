package completion

import (
	"cmp"
	"time"

	"github.com/gamaydb/gamay/internal/backoff"
)

const (
	// A change of the record ends any wait at once, so this only paces what no event announces.
	pollInterval = time.Second
	// catchUpLimit bounds the last catch-up of a segment whose file could be downloaded instead.
	catchUpLimit = 30 * time.Second
	// timeout is how long a replica with the wrong rows waits for another's file before it makes its own.
	timeout = 30 * time.Second
)

var retries = backoff.Exponential{Max: 5 * time.Second}

// ReplicaConfig describes one server's copy of one segment.
type ReplicaConfig struct {
	Identity Request // the fields from Table to Server, which every request repeats
	Start    string
	Compare  Compare
	// Found is a file that an earlier run built from the rows of a segment that is closed.
	Found *File

	Pauseless bool
	// Peers lets a commit go ahead when the upload failed, since replicas can fetch the file from each other.
	Peers bool
	// ReleaseForBuild and ReleaseForDownload let the next segment consume while this one is built or downloaded.
	ReleaseForBuild, ReleaseForDownload bool
	// AcceptShortfall lets a replay be committed although it did not give the recorded number of rows.
	AcceptShortfall bool
}

// Replica takes a segment from its first message to its committed file. It does no I/O and reads no clock.
//
// Each step notes what the event teaches and then, unless an activity is running, picks the next from all that
// is known. So the order in which replies and changes of the record arrive does not matter.
type Replica struct {
	config  ReplicaConfig
	running Effect   // the activity in progress
	effects []Effect // those of the current step

	record Record
	at     Position
	reason Reason // why consuming first stopped
	file   *File  // built from the rows up to at

	verdict  Status // the last reply, until it has been acted on
	target   string // the offset of a CatchUp
	lease    time.Duration
	holdFor  time.Duration
	uploaded bool

	pause    time.Duration // owed before the next activity
	waited   time.Duration // for someone else's file
	failures int           // in a row
	stuck    error         // not yet told to the controller
	download bool          // making our own file failed last, so the committed one is tried next

	cut, adopted, released, abandoned, finished bool
}

// NewReplica returns a replica that waits for its first Recorded.
func NewReplica(config ReplicaConfig) *Replica {
	return &Replica{config: config, at: Position{Offset: config.Start}}
}

// Step takes an event and returns what to do about it.
func (r *Replica) Step(event Event) []Effect {
	if r.finished {
		return nil
	}
	r.effects = nil
	r.note(event)
	if r.running == nil {
		r.running = r.next()
		if r.running != nil {
			r.emit(r.running)
		}
	}
	return r.effects
}

func (r *Replica) emit(effect Effect) { r.effects = append(r.effects, effect) }

func (r *Replica) emitOnce(done *bool, effect Effect) {
	if !*done {
		*done = true
		r.emit(effect)
	}
}

func (r *Replica) note(event Event) {
	switch e := event.(type) {
	case Recorded:
		r.noteRecord(e.Record)
		return
	case Reingest:
		r.waited = timeout
		if _, waiting := r.running.(Wait); waiting {
			r.emit(Interrupt{})
		}
		return
	case Stopped:
		if e.Offset != r.at.Offset {
			r.file, r.uploaded, r.failures = nil, false, 0
		}
		r.at, r.reason = e.Position, cmp.Or(r.reason, e.Reason)
		r.noteFailure(e.Err)
	case Replied:
		r.noteReply(r.running.(Call).Kind, e.Reply)
	case Built:
		if e.Err == nil {
			r.file, r.uploaded, r.failures = &e.File, false, 0
		}
		r.noteFailure(e.Err)
	case Uploaded:
		r.uploaded = e.Err == nil || r.config.Peers
		if r.uploaded {
			r.file.Location = e.Location
		} else {
			r.noteFailure(e.Err)
		}
	case Downloaded:
		r.noteFailure(e.Err)
		if e.Err == nil {
			r.file, r.adopted = &File{Hash: r.record.Hash}, true
		}
		r.download = false
	}
	r.running = nil
}

// noteRecord ignores a record that is older than what a reply has already told.
func (r *Replica) noteRecord(record Record) {
	if record == r.record || r.record.Closed && !record.Closed || r.record.Done && !record.Done {
		return
	}
	if found := r.config.Found; found != nil && record.Closed && !r.record.Closed {
		r.at, r.file = Position{Offset: record.End, Rows: found.Rows}, found
	}
	r.record, r.pause = record, 0
	switch r.running.(type) {
	case Consume, Wait:
		r.emit(Interrupt{})
	}
}

func (r *Replica) noteFailure(err error) {
	if err != nil {
		r.stuck, r.verdict, r.download = err, "", true
		r.backOff()
	}
}

func (r *Replica) backOff() {
	r.pause = retries.Delay(r.failures)
	r.failures++
}

func (r *Replica) noteReply(kind Kind, reply Reply) {
	if kind == StoppedConsuming {
		return
	}
	r.verdict, r.target, r.lease = reply.Status, reply.Offset, cmp.Or(reply.Lease, r.lease)
	r.holdFor = cmp.Or(reply.RetryAfter, pollInterval)
	switch {
	case reply.Status == Failed || reply.Status == NotLeader:
		r.backOff()
	case reply.Status == CommitSuccess:
		r.record = Record{Closed: true, Done: true, End: r.at.Offset, Rows: r.file.Rows, Hash: r.file.Hash}
	case reply.Status == CommitContinue && r.config.Pauseless && !r.record.Closed:
		r.record = Record{Closed: true, End: r.at.Offset, Rows: r.at.Rows}
	}
}

// next picks an activity, or returns nil at the end.
func (r *Replica) next() Effect {
	if r.record.Done && r.file != nil && r.file.Hash == r.record.Hash {
		r.emitOnce(&r.adopted, Adopt{})
		r.emitOnce(&r.released, Release{})
		r.emitOnce(&r.finished, Finish{})
		return nil
	}
	if stuck := r.stuck; stuck != nil {
		r.stuck = nil
		if !r.record.Closed {
			call := r.call(StoppedConsuming)
			call.Cause = stuck.Error()
			return call
		}
	}
	if pause := r.pause; pause > 0 {
		r.pause = 0
		return Wait{pause}
	}
	if r.record.Closed {
		return r.settle()
	}
	return r.negotiate()
}

// negotiate acts while the segment's end is open.
func (r *Replica) negotiate() Effect {
	r.download = false
	switch {
	case r.reason == "":
		return Consume{}
	case r.verdict == CatchUp && r.config.Compare(r.at.Offset, r.target) < 0:
		r.verdict = ""
		return Consume{Until: r.target}
	case r.verdict == Commit && !r.config.Pauseless && r.file == nil:
		return Build{r.renewal()}
	}
	return r.commit()
}

// commit takes the next step towards DONE if the replica is the winner, and otherwise asks where it stands.
func (r *Replica) commit() Effect {
	switch r.verdict {
	case Commit:
		return r.call(CommitStart)
	case CommitContinue:
		if !r.uploaded {
			return Upload{r.renewal()}
		}
		call := r.call(CommitEnd)
		file := *r.file
		call.File = &file
		return call
	case "", Failed, NotLeader:
		return r.call(Consumed)
	}
	// After Keep or Discard the record is about to say the same, and that ends the wait.
	r.verdict = ""
	return Wait{r.holdFor}
}

// settle acts once the segment's end is fixed.
func (r *Replica) settle() Effect {
	order := r.config.Compare(r.at.Offset, r.record.End)
	if order > 0 {
		r.emitOnce(&r.cut, Cut{r.record.Rows})
	}
	exact := order == 0 && r.at.Rows == r.record.Rows
	switch {
	case r.record.Done && (r.download || r.file != nil || order >= 0 && !exact):
		r.releaseIf(r.config.ReleaseForDownload)
		return Download{}
	case order < 0 && r.record.Done:
		return Consume{Until: r.record.End, Within: catchUpLimit}
	case order < 0:
		return Consume{Until: r.record.End}
	case r.verdict == Commit && exact:
		return r.call(CommitStart)
	case r.waited < timeout && !exact:
		r.releaseIf(r.config.ReleaseForDownload)
		r.waited += pollInterval
		return Wait{pollInterval}
	case order > 0:
		r.emit(Rewind{})
		r.at, r.file, r.cut = Position{Offset: r.config.Start}, nil, false
		return r.settle()
	case !exact && !r.config.AcceptShortfall:
		r.emitOnce(&r.abandoned, Abandon{r.at.Rows})
		return Wait{timeout}
	case r.file == nil:
		r.releaseIf(r.config.ReleaseForBuild)
		return Build{r.renewal()}
	}
	// There is no hash to compare with yet, so the replica's own build serves. It is offered in case the winner died.
	r.emitOnce(&r.adopted, Adopt{})
	r.emitOnce(&r.released, Release{})
	r.download = false
	return r.commit()
}

func (r *Replica) releaseIf(allowed bool) {
	if allowed {
		r.emitOnce(&r.released, Release{})
	}
}

func (r *Replica) call(kind Kind) Call {
	request := r.config.Identity
	request.Kind, request.Position, request.Reason = kind, r.at, r.reason
	return Call{request}
}

// renewal returns nil for a replica that was never given a lease.
func (r *Replica) renewal() *Lease {
	if r.lease == 0 {
		return nil
	}
	return &Lease{Request: r.call(ExtendLease).Request, Every: r.lease / 3}
}
