package completion

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// In an upsert or dedup partition, a segment's rows decide the fate of other rows. So a segment is deleted or restored
// in three steps, which give every replica the same keys at every message:
//
//  1. The controller gives the segment a PendingChange, which hides it and names a sequence number that no segment has
//     yet. Earlier segments are consumed with the keys as they were, and later ones with the change made.
//  2. A replica that reaches that point makes the change and stores a Checkpoint, which has the dead rows of each segment.
//  3. Once the checkpoint is committed, no replica needs the old state again, and the controller completes the change.

// CommitCheckpoint offers a checkpoint that the replica has uploaded.
const CommitCheckpoint Kind = "keyCheckpointCommit"

// KeyHistory is what the keys of a partition depend on, besides the rows of its segments.
type KeyHistory struct {
	// Version counts the changes that have been asked for.
	Version    int        `json:"version,omitempty"`
	Checkpoint Checkpoint `json:"checkpoint,omitzero"`
	// ErasedBefore is the sequence number before which DELETE last forgot keys. Earlier segments were consumed with
	// those keys, and so cannot be consumed again.
	ErasedBefore int `json:"erasedBefore,omitempty"`
	// Requested is the latest change that changes no key, and is only there for the checkpoint that follows it.
	Requested PendingChange `json:"requested,omitzero"`
	// Abandoned has the hashes, by sequence number, of the segments that were deleted since the checkpoint although no
	// server could load them. A key snapshot that was made from them still knows which rows they replaced.
	Abandoned map[int]string `json:"abandoned,omitempty"`
	// PastTTLs lists the TTLs that have been replaced, oldest first.
	PastTTLs []PastTTL `json:"pastTtls,omitempty"`
}

// Checkpoint describes the file that has a partition's dead rows. Its Hash is empty while the partition has none.
type Checkpoint struct {
	// It covers the segments before the sequence number Before, with the changes up to Version made.
	Version int `json:"version"`
	Before  int `json:"before"`

	Hash     string `json:"hash"`
	Bytes    int64  `json:"bytes"`
	Location string `json:"location"`
	DeadRows int    `json:"deadRows"`
	// Missing asks the replicas to upload the file again.
	Missing bool `json:"missing,omitempty"`
	// Merge is set if a rewrite made it from the checkpoint before, which had the same Version.
	Merge Merge `json:"merge,omitzero"`
}

// Merge says that the segments with the sequence numbers from First to Last have become one, which has the number Last.
// It lacks the rows that are dead in the checkpoint with the hash Base.
type Merge struct {
	Base  string `json:"base"`
	First int    `json:"first"`
	Last  int    `json:"last"`
}

// CheckpointName returns what stands for a segment's name in the files of a partition's checkpoints.
func CheckpointName(partition int) string { return "checkpoint-" + strconv.Itoa(partition) }

// PastTTL is the TTLs of an upsert table while it consumed the segments before a sequence number.
type PastTTL struct {
	Before      int     `json:"before"`
	Keys        float64 `json:"keys,omitempty"`
	DeletedKeys float64 `json:"deletedKeys,omitempty"`
}

// PendingChange is the deletion or restoration of a segment, until a checkpoint covers it.
type PendingChange struct {
	// It is made as part of KeyHistory.Version, just before the segment with the sequence number Before.
	Version int  `json:"version"`
	Before  int  `json:"before"`
	Restore bool `json:"restore,omitempty"`
	// Restorable is the lowest sequence number of a deleted segment that could still be restored.
	Restorable int `json:"restorable,omitempty"`
	// Purge is when a deleted segment's file is to leave the deep store, in milliseconds since 1970.
	Purge int64 `json:"purge,omitempty"`
}

// PresentAt reports whether the segment is part of its partition at a version. c may be nil.
func (c *PendingChange) PresentAt(version int) bool {
	return c == nil || c.Restore == (version >= c.Version)
}

// Inputs names the files that a checkpoint was made from, given their hashes by sequence number.
func Inputs(hashes map[int]string) string {
	digest := xxhash.New()
	for _, sequence := range slices.Sorted(maps.Keys(hashes)) {
		_, _ = fmt.Fprintln(digest, sequence, hashes[sequence]) // a digest cannot fail
	}
	return strconv.FormatUint(digest.Sum64(), 16)
}
