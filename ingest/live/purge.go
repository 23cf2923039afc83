package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// purgeWait is how long the files that replace others may take to arrive.
const purgeWait = 2 * time.Minute

// CutLog is FlushLog, after which no file of the log has both earlier and later rows. So the earlier ones can all go.
func (t *Table) CutLog(ctx context.Context) (end string, err error) {
	if t.hasLog() {
		log, err := t.streams.pushLog()
		if err == nil {
			err = log.Cut()
		}
		if err != nil {
			return "", err
		}
	}
	return t.FlushLog(ctx)
}

func (t *Table) hasLog() bool {
	_, err := os.Stat(t.folder.PushLogDir())
	return err == nil
}

// Purge removes all that the server keeps of the table's rows, other than the files that its records name.
func (t *Table) Purge(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, purgeWait)
	defer cancel()
	var leftover error
	_ = t.changed.until(ctx, func() bool { // leftover says what it has waited for
		var hopeless bool
		hopeless, leftover = t.findLeftover()
		return leftover == nil || hopeless
	})
	return errors.Join(leftover, t.purgeFolder(), t.purgeCold(), t.purgeLog(ctx), t.forgetRejects())
}

// findLeftover returns an error that names a segment which answers from rows that its record has replaced, if one does.
func (t *Table) findLeftover() (hopeless bool, _ error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, r := range t.replicas {
		c := r.content
		if c == nil || r.segment.Assigned && (!r.segment.Done || c.Hash == r.segment.Hash) {
			continue
		}
		if r.problem != nil {
			return true, fmt.Errorf("segment %s still has its old rows: %w", r.name, r.problem)
		}
		return false, fmt.Errorf("segment %s still has its old rows", r.name)
	}
	return false, nil
}

// purgeFolder does not wait for the workers to remove the files that they are about to.
func (t *Table) purgeFolder() error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	needed := func(name, hash string) bool {
		r := t.replicas[name]
		return r != nil && (r.content != nil && r.content.Hash == hash || r.segment.Assigned && (!r.segment.Done || r.segment.Hash == hash))
	}
	err := t.folder.Purge(needed)
	for id, history := range t.histories {
		// While a checkpoint is on its way, the keys take care of its predecessor.
		if history.Keys.Version == history.Keys.Checkpoint.Version && history.Keys.Checkpoint.Hash != "" {
			err = errors.Join(err, t.folder.PruneCheckpoints(id, func(hash string) bool { return hash == history.Keys.Checkpoint.Hash }))
		}
	}
	return err
}

func (t *Table) purgeLog(ctx context.Context) error {
	if !t.hasLog() {
		return nil
	}
	if t.currentSpec().Config.Pushed() {
		return t.streams.trimLog()
	}
	if _, err := t.CutLog(ctx); err != nil {
		return err
	}
	sender, err := t.streams.resumeRelay()
	if sender == nil {
		return err
	}
	return sender.TrimNow()
}

// forgetRejects forgets every rejected message, since none can be told to be free of what was deleted.
func (t *Table) forgetRejects() error {
	l := &t.rejected
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	l.Latest, l.unsaved = nil, false
	clear(l.Windows)
	l.mu.Unlock()
	t.publishWarnings()
	return errors.Join(t.host.options.FS.Remove(t.folder.RejectsPath()), t.folder.Sync())
}
