package live

// isForced reports whether the segment is to end now, because it was asked to or its schema or config is out of date.
// It waits for the rows that were acknowledged or shown before, so that the commit covers them.
func (c *consumer) isForced() bool {
	if c.outdated() {
		return true
	}
	if c.forced.Err() == nil || c.midPush() {
		return false
	}
	c.table.mu.RLock()
	catchingUp, stuck := c.replica.catchingUp(), c.replica.problem != nil
	c.table.mu.RUnlock()
	return stuck || !catchingUp && c.coversPushedRows()
}

// outdated reports whether further messages may have been written for a newer schema or config than the segment's.
// That cannot happen in a push log, which takes no such rows while the segment is open.
func (c *consumer) outdated() bool {
	return !c.spec.Config.Pushed() && c.table.currentSpec().Number != c.spec.Number
}

// coversPushedRows reports whether the segment has all that a push log held when it was first asked.
func (c *consumer) coversPushedRows() bool {
	if !c.spec.Config.Pushed() {
		return true
	}
	if c.pushedEnd == nil {
		log, err := c.table.streams.pushLog()
		if err != nil {
			return false // reading fails too, and shows why
		}
		c.pushedEnd = new(log.End())
	}
	return !c.offset.Before(*c.pushedEnd)
}

// noteStopped ends the replica's catching up. If an outdated segment ends before that is over, its successor takes
// it on, since that will read the rows that queries have seen. The caller holds Table.mu.
func (c *consumer) noteStopped(outdated bool) {
	if outdated && c.replica.catchingUp() {
		c.partition.unfinishedCatchUp = true
		return
	}
	c.replica.note(caughtUp)
}
