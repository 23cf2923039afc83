package wire

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
)

// Numbers are signed varints. A text is its length and its bytes, and a list is its length and its entries.
//
//	request:  timeout in ms, table id, version, [segment name, rows], [partition, first sequence], the engine's scan
//	reply:    0, [segment name, partition, sequence, in a tail, cause], the engine's partial
//	failure:  error code, message

func appendNumber(dst []byte, n int) []byte { return binary.AppendVarint(dst, int64(n)) }

func appendText(dst []byte, text string) []byte { return append(appendNumber(dst, len(text)), text...) }

func appendScanRequest(dst []byte, timeout time.Duration, request server.ScanRequest) []byte {
	dst = appendText(appendNumber(dst, int(timeout.Milliseconds())), request.TableID)
	dst = appendNumber(appendText(dst, request.Version), len(request.Segments))
	for _, s := range request.Segments {
		dst = appendNumber(appendText(dst, s.Name), s.Rows)
	}
	dst = appendNumber(dst, len(request.Tails))
	for _, tail := range request.Tails {
		dst = appendNumber(appendNumber(dst, tail.Partition), tail.From)
	}
	return dst
}

func decodeScanRequest(message []byte) (timeout time.Duration, request server.ScanRequest, scan []byte, err error) {
	d := decoder{rest: message}
	timeout, request.TableID, request.Version = time.Duration(d.number())*time.Millisecond, d.text(), d.text()
	for n := d.length(); n > 0 && d.err == nil; n-- {
		request.Segments = append(request.Segments, server.SegmentRef{Name: d.text(), Rows: d.number()})
	}
	for n := d.length(); n > 0 && d.err == nil; n-- {
		request.Tails = append(request.Tails, server.Tail{Partition: d.number(), From: d.number()})
	}
	return timeout, request, d.rest, d.err
}

func appendScanReply(dst []byte, missing []server.Missing) []byte {
	dst = appendNumber(appendNumber(dst, 0), len(missing))
	for _, m := range missing {
		inTail := 0
		if m.InTail {
			inTail = 1
		}
		dst = appendNumber(appendNumber(appendText(dst, m.Segment), m.Partition), m.Sequence)
		dst = appendText(appendNumber(dst, inTail), m.Cause)
	}
	return dst
}

func appendScanFailure(dst []byte, failure *engine.Exception) []byte {
	return appendText(appendNumber(dst, int(failure.Code)), failure.Message)
}

func decodeScanReply(message []byte) (missing []server.Missing, partial []byte, err error) {
	d := decoder{rest: message}
	if code := d.number(); code != 0 {
		if failure := (&engine.Exception{Code: engine.Code(code), Message: d.text()}); d.err == nil {
			return nil, nil, failure
		}
	}
	for n := d.length(); n > 0 && d.err == nil; n-- {
		missing = append(missing, server.Missing{
			Segment: d.text(), Partition: d.number(), Sequence: d.number(), InTail: d.number() != 0, Cause: d.text(),
		})
	}
	return missing, d.rest, d.err
}

// decoder gives zeros once it has failed.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail() int {
	d.rest, d.err = nil, errors.New("a scan's message is cut short or damaged")
	return 0
}

func (d *decoder) number() int {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		return d.fail()
	}
	d.rest = d.rest[size:]
	return int(n)
}

// length reads a count of things that each take at least a byte.
func (d *decoder) length() int {
	if n := d.number(); n >= 0 && n <= len(d.rest) {
		return n
	}
	return d.fail()
}

func (d *decoder) text() string {
	n := d.length()
	text := string(d.rest[:n])
	d.rest = d.rest[n:]
	return text
}
