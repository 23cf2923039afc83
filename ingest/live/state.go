package live

// replicaState is what a replica remembers beyond its record and its content. Its three parts move independently,
// and only after changes any of them.
type replicaState struct {
	listing     listing
	consumption consumption
	repair      repair
}

// listing is how the metadata knows the segment.
type listing uint8

const (
	unlisted     listing = iota // it has no record, or no longer has one
	listed                      // it has a record
	listedAtOpen                // it was assigned when the table opened, so Table.Ready waits for it
)

// consumption is how far the replica has come with the segment's messages.
type consumption uint8

const (
	inOrder    consumption = iota // it reads when it has the partition's permit, if it has anything to read
	catchingUp                    // queries may once have seen rows that it has not read again yet
	released                      // it has given the permit to its successor
)

// repair is what the replica does about a file that the cluster lacks.
type repair uint8

const (
	noRepair    repair = iota
	reingesting        // the segment is not committed, and is replayed without waiting for another server
	replaying          // the committed file can be had only by replaying the stream
	uploaded           // the present request to store the file has been met
)

// replicaEvent is something that happens to a replica.
type replicaEvent uint8

const (
	recorded        replicaEvent = iota // its record has arrived or changed
	assignedAtOpen                      // the table opened with the segment assigned
	recordDeleted                       // its record is gone
	joinedLate                          // it took up an open segment whose rows may have been shown before
	caughtUp                            // it has read all that there was to read
	driverStarted                       // it begins at the segment's first message
	permitReleased                      // its successor may consume
	reingestOrdered                     // no other server has the segment's rows
	fileLost                            // nobody has a sound copy of the committed file
	fileInstalled                       // a file answers queries
	fileUploaded                        // the deep store has its file
	repairEnded                         // its record no longer asks for a repair
	dropped                             // its files are being deleted
)

// after returns the state that an event leads to.
func (s replicaState) after(event replicaEvent) replicaState {
	switch event {
	case recorded:
		s.listing = max(s.listing, listed)
	case assignedAtOpen:
		s.listing = listedAtOpen
	case recordDeleted:
		s.listing = unlisted
	case joinedLate:
		s.consumption = catchingUp
	case caughtUp:
		s.consumption = leave(s.consumption, catchingUp)
	case driverStarted:
		s.consumption = leave(s.consumption, released)
	case permitReleased:
		s.consumption = released
	case reingestOrdered:
		s.repair = max(s.repair, reingesting)
	case fileLost:
		s.repair = replaying
	case fileInstalled:
		s.consumption = leave(s.consumption, catchingUp)
		s.repair = leave(s.repair, replaying)
	case fileUploaded:
		s.repair = uploaded
	case repairEnded:
		s.repair = leave(s.repair, uploaded)
	case dropped:
		s.repair = leave(s.repair, replaying)
	}
	return s
}

// leave returns the zero state if now is the given one, and otherwise now.
func leave[S consumption | repair](now, state S) S {
	if now == state {
		return 0
	}
	return now
}
