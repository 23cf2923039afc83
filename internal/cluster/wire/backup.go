package wire

import (
	"context"
	"errors"
	"io"

	"github.com/gamaydb/gamay/internal/cluster/meta"
	"github.com/gamaydb/gamay/internal/ingest/stream"
)

// Backup is the controller's, with the means to ask servers how far their push logs go.
func (n *Node) Backup(ctx context.Context) (io.ReadCloser, int64, error) {
	return n.Controller.Backup(ctx, func(ctx context.Context, at *meta.Instance, tableID string) (string, error) {
		segments, err := n.Consuming(ctx, at, tableID)
		for _, segment := range segments {
			for _, end := range segment.PartitionOffsetInfo.LatestUpstreamOffsetMap {
				if _, err := stream.ParseOffset(end); err == nil {
					return end, nil
				}
			}
		}
		return "", errors.Join(errors.New("its server cannot say where the push log ends"), err)
	})
}
