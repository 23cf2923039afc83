package upkeep

import (
	"context"
	"fmt"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/live"
	"github.com/gamaydb/gamay/ingest/rewrite"
	"github.com/gamaydb/gamay/internal/refusal"
)

// preferReloaded puts a server's copy of a segment in the place of its committed file, if a reload has added columns to
// that copy. Their values are stored nowhere else, and the transforms and defaults that gave them may have changed since.
func (e *execution) preferReloaded(ctx context.Context, s *meta.Segment, input *rewrite.Input) error {
	t := e.From
	if t.ReloadOf(s).Number == 0 || s.Cold() || !rewrite.Lacks(input.File, t.Config.Columns(t.Schema)) {
		return nil
	}
	var failure error
	for _, server := range s.Servers {
		reloaded, err := e.openReloaded(ctx, s, server)
		if err == nil {
			input.File.Release()
			input.File = reloaded
			return nil
		}
		if refusal.KindOf(err) != refusal.NotFound {
			failure = refusal.Unavailable.Errorf("cannot read the reloaded segment %s from server %s: %w", s.Name, server, err)
		}
	}
	return failure
}

func (e *execution) openReloaded(ctx context.Context, s *meta.Segment, server string) (*index.Segment, error) {
	ctx, cancel := context.WithTimeout(ctx, deepstore.TransferTimeout(s.Bytes))
	defer cancel()
	content, err := e.Mirror.peers.FetchFromPeer(ctx, server, live.FileID{TableID: e.From.ID, Segment: s.Name, Hash: s.Hash, Reloaded: true})
	if err != nil {
		return nil, err
	}
	defer content.Close()
	file, err := e.mapCopy(content)
	if err != nil {
		return nil, err
	}
	err = file.Verify()
	if rows := file.Source().Len(); err == nil && rows != s.Rows {
		err = fmt.Errorf("it has %d rows, not %d", rows, s.Rows)
	}
	if err != nil {
		file.Release()
		return nil, err
	}
	return file, nil
}
