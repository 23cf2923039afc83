package meta

import (
	"context"
	"time"
)

// MaxStaleness is how far an answer may be behind the cluster's metadata, or behind a stream, without saying so.
const MaxStaleness = 5 * time.Second

// renewEvery leaves room for several slow or failed renewals within MaxStaleness.
const renewEvery = 500 * time.Millisecond

// lease says that every change stored before a moment has a revision of at most this one, and is in the view.
type lease struct {
	at       time.Time
	revision int64
}

// KeepLease has the cache prove again and again, until Close, that it has missed no change. A silent watch proves
// nothing, since the link may be cut or the process may have been frozen. A store that no other process writes needs
// no lease.
func (c *Cache) KeepLease(ctx context.Context) error {
	if err := c.renewLease(ctx); err != nil {
		return err
	}
	c.running.Go(func() {
		ticker := time.NewTicker(renewEvery)
		defer ticker.Stop()
		for failures := 0; ; {
			select {
			case <-ticker.C:
			case <-c.ctx.Done():
				return
			}
			if err := c.renewLease(c.ctx); err != nil {
				failures = c.backOff(c.ctx, failures, "cannot confirm that the metadata is current", err)
			} else {
				failures = 0
			}
		}
	})
	return nil
}

// renewLease dates the lease from before its question, so that an answer which was held up cannot pass for a new one.
func (c *Cache) renewLease(ctx context.Context) error {
	asked := time.Now()
	if err := c.store.Sync(ctx); err != nil {
		return err
	}
	view := c.View()
	latest, err := readHead(ctx, c.store)
	if err != nil {
		return err
	}
	if latest.ClusterID != view.ClusterID || latest.Revision != view.Revision {
		if err := c.refresh(ctx); err != nil {
			return err
		}
	}
	c.lease.Store(&lease{asked, latest.Revision})
	return nil
}

// Staleness returns how long ago the cache last knew that it was current, and the revision that it had then.
// It holds for the views that are taken after the call. Both are zero for a cache that keeps no lease.
func (c *Cache) Staleness() (age time.Duration, revision int64) {
	held := c.lease.Load()
	if held == nil {
		return 0, 0
	}
	// The monotonic clock stands still while the machine is suspended, and the wall clock can be set back.
	now := time.Now()
	return max(now.Sub(held.at), now.Round(0).Sub(held.at)), held.revision
}
