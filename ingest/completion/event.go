package completion

import "time"

// Event is something that a Replica hears of.
type Event interface{ event() }

// Effect is something that a Replica asks its driver to do.
//
// Consume, Call, Build, Upload, Download and Wait are activities: each takes time, and ends in exactly one event.
// At most one runs at once, and it is the last effect of its step. The others take place at once, in order.
type Effect interface{ effect() }

// Record is what the metadata store says about a segment. It is the only authority on where the segment ends.
type Record struct {
	Closed bool // COMMITTING or DONE: End and Rows are fixed
	Done   bool // Hash is fixed too
	End    string
	Rows   int
	Hash   string
}

// The events.
type (
	// Recorded brings the segment's record: first to start the replica, then whenever it changes.
	Recorded struct{ Record }
	// Reingest says that nobody has the bytes of a closed segment, so that there is no use in waiting for them.
	Reingest struct{}

	// Stopped ends Consume. Reason is empty unless a flush rule stopped it.
	Stopped struct {
		Position
		Reason Reason
		Err    error
	}
	// Replied ends Call. A call without an answer ends in a reply of Failed.
	Replied struct{ Reply }
	// Built ends Build, once the file is on disk for good.
	Built struct {
		File File
		Err  error
	}
	// Uploaded ends Upload.
	Uploaded struct {
		Location string
		Err      error
	}
	// Downloaded ends Download. Without an error, the committed file now answers queries.
	Downloaded struct{ Err error }
	// Woke ends Wait.
	Woke struct{}
)

// The effects.
type (
	// Consume reads on until a flush rule applies or, if Until is set, up to exactly that offset.
	// It fails once Within, if set, has passed.
	Consume struct {
		Until  string
		Within time.Duration
	}
	// Call sends a request to the lead controller.
	Call struct{ Request }
	// Build writes the consumed rows to a file.
	Build struct{ Lease *Lease }
	// Upload copies the built file to the deep store.
	Upload struct{ Lease *Lease }
	// Download fetches the committed file.
	Download struct{}
	// Wait lets time pass.
	Wait struct{ For time.Duration }

	// Interrupt ends the running Consume or Wait early.
	Interrupt struct{}
	// Cut takes back every consumed row from Rows on, and whatever they did to keys.
	Cut struct{ Rows int }
	// Rewind makes the next Consume begin again at the segment's start, with no rows.
	Rewind struct{}
	// Adopt makes the built file answer queries in place of the consumed rows.
	Adopt struct{}
	// Release lets the partition's next segment consume.
	Release struct{}
	// Abandon says that replaying the segment gave only Rows rows, and that the table does not accept that.
	Abandon struct{ Rows int }
	// Finish says that the replica holds the committed file. Nothing follows it.
	Finish struct{}
)

// Lease asks the driver to send Request at every interval while an activity lasts. The replies do not matter:
// a lapsed lease shows when the commit is refused.
type Lease struct {
	Request Request
	Every   time.Duration
}

func (Recorded) event()   {}
func (Reingest) event()   {}
func (Stopped) event()    {}
func (Replied) event()    {}
func (Built) event()      {}
func (Uploaded) event()   {}
func (Downloaded) event() {}
func (Woke) event()       {}

func (Consume) effect()   {}
func (Call) effect()      {}
func (Build) effect()     {}
func (Upload) effect()    {}
func (Download) effect()  {}
func (Wait) effect()      {}
func (Interrupt) effect() {}
func (Cut) effect()       {}
func (Rewind) effect()    {}
func (Adopt) effect()     {}
func (Release) effect()   {}
func (Abandon) effect()   {}
func (Finish) effect()    {}
