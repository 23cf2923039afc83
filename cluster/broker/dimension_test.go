package broker

import (
	"context"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/config"
)

// dimensionServers are the fixture's, of which some lack a part of the dimension table.
type dimensionServers struct {
	*fixture
	incomplete string
}

func (d dimensionServers) Scan(ctx context.Context, at *meta.Instance, scan *engine.Scan,
	request server.ScanRequest) (*engine.Partial, server.Gaps, error) {
	read := func(ctx context.Context, scan *engine.Scan) (*engine.Partial, error) {
		return d.engine.Execute(ctx, scan, []segment.Snapshot{{Source: d.row}})
	}
	if strings.Contains(d.incomplete, at.ID) {
		return nil, server.Gaps{}, &engine.Exception{Code: engine.CodeSegmentMissing, Message: "it is not loaded"}
	}
	if request.Version != "" {
		partial, err := read(ctx, scan)
		return partial, server.Gaps{}, err
	}
	err := d.engine.OpenLookups(ctx, scan, func(_ context.Context, id, version string) (*engine.Dimension, error) {
		return &engine.Dimension{ID: id, Version: version, Read: read}, nil
	})
	if err != nil {
		return nil, server.Gaps{}, err
	}
	return d.fixture.Scan(ctx, at, scan, request)
}

func TestLookUpTurnsToAServerThatHasTheWholeTableOrSaysThatNoneHas(t *testing.T) {
	for _, sql := range []string{"SELECT lookUp('t', 'ts', 'key', key) FROM t", "SELECT lookUp('t', 'ts', 'key', 0)"} {
		for _, incomplete := range []string{"a", "b", "ab"} {
			f := newFixture(t, config.Offline, 1, `"isDimTable": true,`, "a", "b")
			f.add(uploaded("s", "a", "b"))
			f.broker.servers = dimensionServers{f, incomplete}
			answer := f.query(sql)
			right := answer.Rows() == "[[1700000000000]]" && len(answer.Exceptions) == 0
			if incomplete == "ab" {
				right = len(answer.Rows()) <= len("[]") && len(answer.Exceptions) == 1 && answer.Exceptions[0].ErrorCode == 235
			}
			if !right {
				t.Errorf("%s without %s gives %s, %v", sql, incomplete, answer.Rows(), answer.Exceptions)
			}
		}
	}
}
