package live

// hidesRows reports whether queries must read the table through its keys. A dedup table stores only rows that count,
// unless a restored segment has met keys that came again while it was away. The caller holds Table.mu.
func (t *Table) hidesRows() bool { return t.spec.Config.Upsert != nil || t.hasDeadRows }

// addTo adds the picks, all of this partition, to a snapshot. The caller holds Table.mu.
func (k *keyFollower) addTo(s *Snapshot, picks []pick) {
	k.mu.Lock()
	defer k.mu.Unlock()
	blocker, gap := k.firstGap()
	for i := 0; gap == nil && i < len(picks); i++ {
		blocker, gap = picks[i].replica, k.pickGap(picks[i])
	}
	if gap != nil {
		s.miss(picks, blocker, gap)
		return
	}
	for _, p := range picks {
		if k.bound[p.sequence] != nil {
			shown, _ := k.shown(p.sequence)
			s.hold(p.replica, shown.content, shown.rows).Valid = shown.valid
		}
	}
}

// pickGap is gapOf for a segment that a query is to read.
func (k *keyFollower) pickGap(p pick) *gap {
	gap := k.gapOf(p.replica, p.rows)
	if gap != nil || k.bound[p.sequence] == nil || !k.midPush() {
		return gap
	}
	if _, known := k.shown(p.sequence); !known {
		return pushUnfinished
	}
	return nil
}

// gap returns the first segment that keeps the partition from answering, if any. The caller holds Table.mu.
func (k *keyFollower) gap() (*replica, *gap) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.firstGap()
}

// firstGap counts a segment that is being deleted until the keys have passed its deletion, as it hides earlier rows.
func (k *keyFollower) firstGap() (*replica, *gap) {
	for _, r := range k.partition.replicas {
		if !r.segment.Pending.PresentAt(k.version) {
			continue
		}
		if gap := k.gapOf(r, r.segment.size()); gap != nil {
			return r, gap
		}
	}
	return nil, nil
}

func (k *keyFollower) gapOf(r *replica, rows int) *gap {
	if gap := r.gap(rows); gap != nil {
		return gap
	}
	switch bound := k.bound[r.sequence]; {
	case k.broken, k.deletesVersion != k.table.spec.Deletes.Version:
		return k.loading()
	case bound == nil && (r.content == nil || r.content.rows() == 0):
		return nil
	case bound == nil || !k.agreesWith(k.table.histories[k.partition.id].Keys.Checkpoint.Hash):
		return k.loading()
	case rows != unbounded && k.index.Applied(r.sequence) < min(rows, r.content.rows()):
		return k.loading()
	}
	return nil
}

var keysLoading = &gap{cause: "is having its keys loaded", transient: true}

func (k *keyFollower) loading() *gap {
	if problem := k.partition.keysProblem; problem != nil {
		return &gap{cause: "lacks its keys: " + problem.Error()}
	}
	return keysLoading
}
