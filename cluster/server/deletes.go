package server

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/ingest/live"
)

// CatchUp waits a while for a table's consuming segments to have all that their stream holds now.
func (s *Server) CatchUp(ctx context.Context, tableID string) (map[int]live.CaughtUp, error) {
	table, err := s.currentTable(ctx, tableID)
	if err != nil {
		return nil, err
	}
	return table.CatchUp(ctx), nil
}

// HiddenVersions finds the replaced rows that have the same keys as some others.
func (s *Server) HiddenVersions(ctx context.Context, of live.Versions) (map[string]live.FileRows, error) {
	table, err := s.currentTable(ctx, of.TableID)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); ; time.Sleep(scanRetry) {
		found, transient, err := table.HiddenVersions(ctx, of)
		if !transient || time.Since(began) > scanTimeout {
			return found, err
		}
	}
}

// OfferDeletes takes a file of deleted rows that is about to be committed.
func (s *Server) OfferDeletes(offer live.DeletesOffer) error {
	table, err := s.table(offer.TableID)
	if err != nil {
		return err
	}
	return table.OfferDeletes(offer.File, offer.Data)
}

// CutLog is LogEnd, after which the rows so far can be removed from the table's log whatever follows them.
func (s *Server) CutLog(ctx context.Context, tableID string) (string, error) {
	table, err := s.table(tableID)
	if err != nil {
		return "", err
	}
	return table.CutLog(ctx)
}

// Purge removes all that the server keeps of a table's rows, other than the files that its records name.
func (s *Server) Purge(ctx context.Context, tableID string) error {
	if err := s.config.Cache.Sync(ctx); err != nil {
		return err
	}
	table, err := s.currentTable(ctx, tableID)
	if err != nil {
		return err
	}
	return table.Purge(ctx)
}

// currentTable returns a table that knows all that the caller did.
func (s *Server) currentTable(ctx context.Context, id string) (*live.Table, error) {
	link{s}.Refresh(ctx)
	_ = s.catchUp() // table says so if this is the one that failed
	return s.table(id)
}
