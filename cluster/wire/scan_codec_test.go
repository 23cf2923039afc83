package wire

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
)

var (
	someRequest = server.ScanRequest{
		TableID:  "id",
		Version:  "1f",
		Segments: []server.SegmentRef{{Name: "größe", Rows: 1 << 30}, {Name: "b"}},
		Tails:    []server.Tail{{Partition: 3, From: 70}},
	}
	someMissing = []server.Missing{{Segment: "a", Partition: -1, Sequence: -1, Cause: "gone"}, {Segment: "b", InTail: true}}
)

func TestScanMessagesSurviveTheTrip(t *testing.T) {
	timeout, request, rest, err := decodeScanRequest(append(appendScanRequest(nil, time.Second, someRequest), "scan"...))
	if timeout != time.Second || !reflect.DeepEqual(request, someRequest) || string(rest) != "scan" || err != nil {
		t.Errorf("request: %v %v %q %v", timeout, request, rest, err)
	}
	missing, rest, err := decodeScanReply(append(appendScanReply(nil, someMissing), "partial"...))
	if !reflect.DeepEqual(missing, someMissing) || string(rest) != "partial" || err != nil {
		t.Errorf("reply: %v %q %v", missing, rest, err)
	}
	failure := engine.Exception{Code: engine.CodeExecution, Message: "why"}
	_, _, err = decodeScanReply(appendScanFailure(nil, &failure))
	if got, ok := errors.AsType[*engine.Exception](err); !ok || *got != failure {
		t.Errorf("failure: %v", err)
	}
}

func TestScanMessagesThatAreCutShortAreRefused(t *testing.T) {
	request, reply := appendScanRequest(nil, time.Second, someRequest), appendScanReply(nil, someMissing)
	for n := range request {
		if _, _, _, err := decodeScanRequest(request[:n]); err == nil {
			t.Errorf("%d bytes pass for a request", n)
		}
	}
	for n := range reply {
		if _, _, err := decodeScanReply(reply[:n]); err == nil {
			t.Errorf("%d bytes pass for a reply", n)
		}
	}
}
