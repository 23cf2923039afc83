package server

import (
	"context"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/ingest/live"
	"github.com/gamaydb/gamay/ingest/stream"
)

// locateTimeout bounds the questions that one call of Consuming puts to a stream.
const locateTimeout = 2 * time.Second

// ConsumingInfo describes a consuming segment, in the shape of an entry of Pinot's consumingSegmentsInfo.
type ConsumingInfo struct {
	ServerName            string            `json:"serverName"`
	ConsumerState         string            `json:"consumerState"`
	LastConsumedTimestamp int64             `json:"lastConsumedTimestamp"`
	PartitionToOffsetMap  map[string]string `json:"partitionToOffsetMap"`
	PartitionOffsetInfo   OffsetInfo        `json:"partitionOffsetInfo"`

	Rows    int    `json:"rows"`
	Healthy bool   `json:"healthy"`
	Cause   string `json:"cause,omitempty"`
	// LostOffsets lists the latest ranges of the partition that expired before they were read.
	LostOffsets []stream.Range `json:"lostOffsets,omitempty"`
}

// OffsetInfo holds a consumer's position and lag, keyed by partition.
type OffsetInfo struct {
	CurrentOffsetsMap       map[string]string `json:"currentOffsetsMap"`
	LatestUpstreamOffsetMap map[string]string `json:"latestUpstreamOffsetMap"`
	RecordsLagMap           map[string]string `json:"recordsLagMap"`
	AvailabilityLagMsMap    map[string]string `json:"availabilityLagMsMap"`
}

// Consuming describes a table's consuming segments on this server, by name.
func (s *Server) Consuming(ctx context.Context, tableID string) map[string]ConsumingInfo {
	table, err := s.table(tableID)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	infos := map[string]ConsumingInfo{}
	for _, progress := range table.Progress() {
		latest := "UNKNOWN"
		if end, err := table.StreamEnd(ctx, progress.Partition); err == nil {
			latest = end.String()
		}
		infos[progress.Segment] = s.consumingInfo(&progress, latest)
	}
	return infos
}

func (s *Server) consumingInfo(p *live.Progress, latest string) ConsumingInfo {
	byPartition := func(value string) map[string]string { return map[string]string{strconv.Itoa(p.Partition): value} }
	info := ConsumingInfo{
		ServerName: s.config.ID, ConsumerState: "NOT_CONSUMING", PartitionToOffsetMap: byPartition(p.Offset),
		PartitionOffsetInfo: OffsetInfo{
			CurrentOffsetsMap:       byPartition(p.Offset),
			LatestUpstreamOffsetMap: byPartition(latest),
			RecordsLagMap:           byPartition(strconv.FormatInt(p.Lag, 10)),
			AvailabilityLagMsMap:    byPartition(strconv.FormatInt(p.Delay.Milliseconds(), 10)),
		},
		Rows: p.Rows, Healthy: p.Problem == nil, LostOffsets: p.Losses,
	}
	if p.Running {
		info.ConsumerState = "CONSUMING"
	}
	if !p.Consumed.IsZero() {
		info.LastConsumedTimestamp = p.Consumed.UnixMilli()
	}
	if p.Problem != nil {
		info.Cause = p.Problem.Error()
	}
	return info
}

// Rejected is a message that gave no row.
type Rejected = live.Rejected

// Rejected lists the latest messages of a table that this server dropped, oldest first.
func (s *Server) Rejected(tableID string) []Rejected {
	if table := s.host.Table(tableID); table != nil {
		return table.Rejected()
	}
	return nil
}

// RejectCounts returns how many messages of a table this server has dropped, by partition.
func (s *Server) RejectCounts(tableID string) map[int]int64 {
	if table := s.host.Table(tableID); table != nil {
		return table.RejectCounts()
	}
	return nil
}
