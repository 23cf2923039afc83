package live

import (
	"fmt"
	"time"
)

// Outdated is an uploaded segment for which a snapshot holds the file that an overwrite has replaced.
type Outdated struct {
	Cause string
	Since time.Time
}

// heardInTime is how soon a server hears of an overwrite while the upload is waiting for it.
const heardInTime = 2 * time.Second

// outdated returns nil unless the replica answers from a replaced file, although the upload may have ended. An upload
// waits for the servers that are fetching its file, but not for one that fails to, or that was away. The caller holds
// Table.mu.
func (r *replica) outdated(c *content) *Outdated {
	if r.partition != nil || c.Hash == r.segment.Hash {
		return nil
	}
	cause := fmt.Sprintf("segment %s of %s has been overwritten, and the new file is not loaded", r.name, r.table.name)
	switch {
	case r.problem != nil:
		return &Outdated{cause + ": " + r.problem.Error(), r.segment.Written}
	case r.heard.Sub(r.segment.Written) > heardInTime:
		return &Outdated{cause, r.segment.Written}
	}
	return nil
}
