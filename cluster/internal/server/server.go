// Package server is the server role: it holds the segments that the metadata assigns to it, consumes its
// partitions, reports what it holds, and answers scans.
package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/completion"
	"github.com/gamaydb/gamay/internal/metrics"
	"github.com/gamaydb/gamay/internal/vfs"
)

// Config is what a server needs. Fields from Logger on may be left zero.
type Config struct {
	ID     string // the instance id
	Dir    string // the server's own folder
	Engine *engine.Engine
	Nodes  Nodes

	Logger  *slog.Logger
	Metrics *metrics.Registry
	// Memory is the bytes that the rows of all consuming segments may hold. Zero means a quarter of the machine's.
	Memory int64
	// BuildSlots is the number of segments that may be built at once. Zero means one for every two cores.
	BuildSlots int
	// BuildDelay holds each build's slot for this much longer, to show what slow builds do.
	BuildDelay time.Duration
	FS         vfs.FS
	// OpenStream replaces sources.Open.
	OpenStream func(settings map[string]string) (stream.Source, error)
}

// Nodes reaches the rest of the cluster.
type Nodes interface {
	// Complete sends a message of the completion protocol to the lead controller.
	Complete(ctx context.Context, request completion.Request) (completion.Reply, error)
	// FetchFromPeer calls OpenSegment on another server.
	FetchFromPeer(ctx context.Context, server string, file FileID) (io.ReadCloser, error)
	// StoreThroughLeader and FetchThroughLeader have the lead controller reach the deep store for a server that cannot.
	StoreThroughLeader(ctx context.Context, file FileID, content io.Reader, size int64) error
	FetchThroughLeader(ctx context.Context, file FileID) (io.ReadCloser, error)
}

// FileID names a committed segment file.
type FileID struct {
	TableID string `json:"tableId"`
	Segment string `json:"segment"`
	Hash    string `json:"hash"`
}

// Server is one node's server role.
type Server struct{}

// Start begins to follow the metadata. It does not wait for segments to load: see Ready.
func Start(config Config) (*Server, error) { return nil, errors.ErrUnsupported }

// Ready returns nil once the segments that were assigned at the start are loaded and have caught up with their
// streams, or have failed to. Until then it says what is awaited.
func (s *Server) Ready() error { return nil }

// Drain lets the commits in progress finish, and starts no others. The server still answers scans.
func (s *Server) Drain(ctx context.Context) error { return nil }

// Close stops all work. Segments are unmapped as their last scans end.
func (s *Server) Close() error { return nil }

// OpenSegment opens the server's copy of a committed file, for a peer.
func (s *Server) OpenSegment(file FileID) (*os.File, error) { return nil, errors.ErrUnsupported }

// Reingest has the server replay a COMMITTING segment's offsets and commit it, without waiting for another's file.
func (s *Server) Reingest(segment string) error { return errors.ErrUnsupported }

// Pushed says what Push did.
type Pushed struct {
	Rows      int  `json:"rows"`
	Duplicate bool `json:"duplicate,omitempty"`
}

// Push appends JSON lines to the log of a push table, named with or without its type. It returns once they are on disk.
func (s *Server) Push(ctx context.Context, table, idempotencyKey string, lines []byte) (Pushed, error) {
	return Pushed{}, errors.ErrUnsupported
}

// ConsumingInfo describes a consuming segment, in the shape of an entry of Pinot's consumingSegmentsInfo.
type ConsumingInfo struct {
	ServerName            string            `json:"serverName"`
	ConsumerState         string            `json:"consumerState"`
	LastConsumedTimestamp int64             `json:"lastConsumedTimestamp"`
	PartitionToOffsetMap  map[string]string `json:"partitionToOffsetMap"`
	PartitionOffsetInfo   OffsetInfo        `json:"partitionOffsetInfo"`
	Rows                  int               `json:"rows"`
	Healthy               bool              `json:"healthy"`
	Cause                 string            `json:"cause,omitempty"`
}

// OffsetInfo holds a consumer's position and lag, keyed by partition.
type OffsetInfo struct {
	CurrentOffsetsMap       map[string]string `json:"currentOffsetsMap"`
	LatestUpstreamOffsetMap map[string]string `json:"latestUpstreamOffsetMap"`
	RecordsLagMap           map[string]string `json:"recordsLagMap"`
	AvailabilityLagMsMap    map[string]string `json:"availabilityLagMsMap"`
}

// Consuming describes a table's consuming segments on this server, by name.
func (s *Server) Consuming(ctx context.Context, tableID string) map[string]ConsumingInfo { return nil }

// Rejected is a message that gave no row.
type Rejected struct {
	Partition int       `json:"partition"`
	Offset    string    `json:"offset"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"` // its beginning
	At        time.Time `json:"at"`
}

// Rejected lists the latest messages of a table that this server dropped, oldest first.
func (s *Server) Rejected(tableID string) []Rejected { return nil }

// ScanRequest names the segments of a table that a server is to scan.
type ScanRequest struct {
	TableID  string
	Segments []SegmentRef
	Tails    []Tail
}

// SegmentRef names a segment whose end is fixed. A replica that has consumed more than Rows leaves the rest out.
type SegmentRef struct {
	Name string
	Rows int
}

// Tail stands for every segment of a partition from the sequence number From on, known to the broker or not.
type Tail struct{ Partition, From int }

// Missing is a segment that a scan had to leave out.
type Missing struct {
	Segment string
	// Partition and Sequence are -1 for a segment that no stream filled, or that the server does not know.
	Partition, Sequence int
	// InTail says that the segment was asked for by a Tail, not by name.
	InTail bool
	Cause  string
}

// Scan runs a scan over one snapshot of the requested segments. The partial covers all but the missing ones.
// Of an upsert partition it covers every requested segment or none.
func (s *Server) Scan(ctx context.Context, scan *engine.Scan, request ScanRequest) (*engine.Partial, []Missing, error) {
	return nil, nil, errors.ErrUnsupported
}
