package meta

import (
	"slices"

	"github.com/gamaydb/gamay/ingest/completion"
)

// Status says how far a segment has come.
type Status string

// The statuses.
const (
	InProgress Status = "IN_PROGRESS" // consuming
	Committing Status = "COMMITTING"  // its offsets are agreed, but there is no file yet
	Done       Status = "DONE"
	Uploaded   Status = "UPLOADED" // built from a file, not from the stream
)

// Segment is the record of a segment. Like every record it is shared, and never changed once it is in a View.
// Times in records are milliseconds since 1970.
type Segment struct {
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Created int64  `json:"created"`
	// Servers lists the instances that should hold it, in the order of their replica groups if the table has any.
	Servers []string `json:"servers,omitempty"`
	// Leaving lists those of Servers that a rebalance drops once the others serve it. Brokers avoid them.
	Leaving []string `json:"leaving,omitempty"`
	// Arriving hides an upload until its servers have it. It is the run of the leader that is adding it.
	Arriving string `json:"arriving,omitempty"`
	// Spec numbers the schema and config that it is built with: see Table.SpecAt.
	Spec int `json:"spec"`
	// HasColumnsOf numbers a spec whose columns a file that was built elsewhere has.
	HasColumnsOf int `json:"hasColumnsOf,omitempty"`
	// File is empty until the segment is Complete, except that Committing fixes Rows.
	// Its Location is empty while only replicas have it.
	completion.File
	// Stream is nil for a segment that was uploaded.
	Stream *StreamRange `json:"stream,omitempty"`
	// Repairer is the server that is asked to mend the segment: to replay its offsets if it is Committing,
	// or else to copy its file to the deep store.
	Repairer string `json:"repairer,omitempty"`
	// Reload is the latest request to reload just this segment: see Table.ReloadOf.
	Reload Reload `json:"reload,omitzero"`
	// Naming is for an uploaded segment: see UserNamed. Rewritten is nil unless a rewrite made it.
	Naming    Naming     `json:"naming,omitempty"`
	Rewritten *Rewritten `json:"rewritten,omitempty"`
	// Correction says that its rows took the place of streamed ones, which were deleted. The realtime half has no copy
	// of them, so they hide none of its rows, and give way to none.
	Correction bool `json:"correction,omitempty"`
	// Tier names the cold tier, once the segment has been moved there: see Cold.
	Tier string `json:"tier,omitempty"`
	// Pending hides a segment of an upsert or dedup table while it is being deleted or restored: see Table.Delete.
	Pending *completion.PendingChange `json:"pending,omitempty"`
	// MissedDelete says that a DELETE has run since the segment was deleted: see Table.MarkMissedDelete.
	MissedDelete bool `json:"missedDelete,omitempty"`
}

// StreamRange says which messages a segment holds. Offsets are the text of stream offsets.
type StreamRange struct {
	Partition int    `json:"partition"`
	Sequence  int    `json:"sequence"`
	Start     string `json:"start"`
	// End is exclusive, and empty while the segment is InProgress.
	End string `json:"end,omitempty"`
	// Fingerprint is the one that the partition had when the segment was opened.
	Fingerprint string `json:"fingerprint,omitempty"`
	// FlushRows is the number of rows at which replicas stop.
	FlushRows int `json:"flushRows"`
	// ForceCommit asks the replicas to stop now.
	ForceCommit bool `json:"forceCommit,omitempty"`
	// Committer is the server that was chosen to build the file, and Closed is when End was fixed.
	Committer string `json:"committer,omitempty"`
	Closed    int64  `json:"closed,omitempty"`
	// LostRows counts the rows that were agreed on, but that the stream no longer had when it was replayed.
	LostRows int `json:"lostRows,omitempty"`
}

// Complete reports whether the segment's file is settled.
func (s *Segment) Complete() bool { return s.Status == Done || s.Status == Uploaded }

// AssignedTo reports whether a server should hold the segment.
func (s *Segment) AssignedTo(server string) bool { return slices.Contains(s.Servers, server) }

// Target returns the state that the segment's replicas should reach.
func (s *Segment) Target() State {
	if s.Status == InProgress {
		return Consuming
	}
	return Online
}

// Record returns what a replica's state machine needs to know.
func (s *Segment) Record() completion.Record {
	if s.Status == InProgress {
		return completion.Record{}
	}
	record := completion.Record{Closed: true, Done: s.Complete(), Rows: s.Rows, Hash: s.Hash}
	if s.Stream != nil {
		record.End = s.Stream.End
	}
	return record
}

// Staying returns those of Servers that are not Leaving.
func (s *Segment) Staying() []string {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(id string) bool { return slices.Contains(s.Leaving, id) })
}

func (s *Segment) settled() bool {
	return s.Complete() && s.Location != "" && s.Arriving == "" && len(s.Leaving) == 0 && s.Pending == nil
}

// Edit returns a copy whose fields, and those of its Stream, may be set.
func (s *Segment) Edit() *Segment {
	edited := *s
	if s.Stream != nil {
		edited.Stream = new(*s.Stream)
	}
	return &edited
}

// Reload asks servers to rebuild their copies with the current schema and config. Numbers only rise within a table.
type Reload struct {
	Number int `json:"number"`
	// Download has them start from a fresh copy of the committed file.
	Download bool `json:"download,omitempty"`
	// Fills is the table's AddedAt at the time: segments of earlier specs get columns.
	Fills int `json:"fills,omitempty"`
}

// Deleted is a segment that has been deleted or overwritten. Its file stays in the deep store until Purge.
type Deleted struct {
	Segment *Segment `json:"segment"`
	Purge   int64    `json:"purge"`
	// Discarded says that a rewrite has left the file behind. It cannot be restored, since its rows are in another.
	Discarded bool `json:"discarded,omitempty"`
}

// Key returns the name under which the record is kept.
func (d *Deleted) Key() string { return deletedKey(d.Segment.Name, d.Segment.Hash) }

func deletedKey(name, hash string) string { return name + "." + hash }

// Partition is the record of a stream partition. It outlives the partition's segments.
type Partition struct {
	ID int `json:"id"`
	// Consuming names the segment that is InProgress. It is empty while the table is paused, and once Ended.
	Consuming string `json:"consuming,omitempty"`
	// Opened counts the segments so far, and so is the sequence number of the next.
	Opened int `json:"opened"`
	// Offset is where the closed segments end, and so where the consuming one starts.
	Offset string `json:"offset"`
	// Bookmark is what the stream needs besides Offset to notice a loss: see stream.Bookmarker.
	Bookmark string `json:"bookmark,omitempty"`
	// Fingerprint tells the partition from a namesake in a recreated stream.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Committing lists the segments that are Committing, oldest first.
	Committing []string `json:"committing,omitempty"`
	// Servers are those that its segments should be on. Moving says that some may still be elsewhere.
	Servers []string `json:"servers,omitempty"`
	Moving  bool     `json:"moving,omitempty"`
	// Parents must have Ended before its first segment is opened.
	Parents []int `json:"parents,omitempty"`
	// Tuning is what its segments so far say about the size of the next.
	Tuning Tuning `json:"tuning,omitzero"`
	// Ended says that the stream has closed the partition, and that all of it has been read.
	Ended bool `json:"ended,omitempty"`
	// Absent says that it Ended because the stream was recreated without it. It starts again if the stream regains it.
	Absent bool `json:"absent,omitempty"`
	// Keys is kept for upsert and dedup.
	Keys completion.KeyHistory `json:"keys,omitzero"`
	// Hold is set while a DELETE keeps it from opening a segment.
	Hold *Hold `json:"hold,omitempty"`
	// Backlog is set in partition 0 from a switch to a stream, until that has the rest of the push log.
	Backlog completion.Backlog `json:"backlog,omitzero"`
	// Losses lists the latest ranges of messages that the table lacks.
	Losses []Loss `json:"losses,omitempty"`
}

// Lose returns a copy of the partition's record with a loss added.
func (p *Partition) Lose(loss Loss) *Partition {
	const kept = 32
	edited := *p
	edited.Losses = append(slices.Clone(p.Losses[max(0, len(p.Losses)+1-kept):]), loss)
	return &edited
}

// Tuning steers a partition's row threshold towards a size in bytes.
type Tuning struct {
	RowsPerByte float64 `json:"rowsPerByte"`
	Rows        int     `json:"rows"`
}

// Loss is a range of offsets whose messages could not be read.
type Loss struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Cause string `json:"cause"`
	At    int64  `json:"at"`
	// Chosen says that an operator asked to skip them, or has accepted their loss.
	Chosen bool `json:"chosen,omitempty"`
}
