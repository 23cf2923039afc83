package wire

import (
	"reflect"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/internal/timespan"
)

var (
	someCall = scanCall{time.Second, "broker", server.ScanRequest{
		Pin:      engine.Pin{Session: "query", Number: 2},
		TableID:  "id",
		Version:  "1f",
		Segments: []server.SegmentRef{{Name: "größe", Rows: 1 << 30}, {Name: "b", Hash: "c0ffee"}},
		Tails:    []server.Tail{{Partition: 3, From: 70}},
		Times:    timespan.Set{{First: 5, Last: 9}}.Complement(),
	}}
	someAnswer = scanAnswer{gaps: server.Gaps{
		Missing: []server.Missing{{Segment: "a", Partition: -1, Sequence: -1, Cause: "gone"}, {Segment: "b", InTail: true, OtherVersion: true}},
		Stale:   []server.Stale{{Partition: server.WholeServer, Cause: "cut off"}, {Partition: 2, Cause: "stuck"}},
	}}
	someFailure = scanAnswer{failure: &engine.Exception{Code: engine.CodeExecution, Message: "why", Overloaded: true}}
)

func checkTrip[H any](t *testing.T, sent H, code func(*H, *codec.Codec)) {
	t.Helper()
	var got H
	read := func(c *codec.Codec) { code(&got, c) }
	header := newMessage(func(c *codec.Codec) { code(&sent, c) })
	rest, err := readHeader(append(header, "rest"...), read)
	if !reflect.DeepEqual(got, sent) || string(rest) != "rest" || err != nil {
		t.Errorf("%+v arrives as %+v before %q, with error %v", sent, got, rest, err)
	}
	for n := range header {
		if _, err := readHeader(header[:n], read); err == nil {
			t.Errorf("%d bytes pass for %+v", n, sent)
		}
	}
}

func TestScanHeadersArriveWholeOrAreRefused(t *testing.T) {
	checkTrip(t, someCall, (*scanCall).code)
	checkTrip(t, someAnswer, (*scanAnswer).code)
	checkTrip(t, someFailure, (*scanAnswer).code)
}
