package live

import "strconv"

// SnapshotOfFiles returns uploaded segments in the given order. Where Snapshot lets an overwritten file answer until
// its successor is loaded, this counts it as missing. builds changes whenever a reload rebuilds one of the files.
func (t *Table) SnapshotOfFiles(files []FileID) (s *Snapshot, builds string) {
	s = snapshots.Get().(*Snapshot)
	s.Transient = true
	t.mu.RLock()
	defer t.mu.RUnlock()
	var specs []byte
	for _, file := range files {
		r, cause := t.replicas[file.Segment], "is not loaded"
		switch {
		case r == nil || !r.segment.Assigned:
			cause = "is not assigned to the server"
		case r.content != nil && r.content.Hash == file.Hash:
			s.hold(r, r.content, r.content.rows())
			specs = append(strconv.AppendInt(specs, int64(r.content.Spec), 10), ' ')
			continue
		case r.problem != nil:
			cause, s.Transient = cause+": "+r.problem.Error(), false
		}
		s.Missing = append(s.Missing, Missing{Segment: file.Segment, Partition: -1, Sequence: -1, Cause: cause})
	}
	return s, string(specs)
}
