package httpapi

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/internal/refusal"
)

// chunked is the content length that fasthttp gives a body whose length was not declared.
const chunked = -1

func (r *request) rawBody() io.Reader {
	stream := r.http.RequestBodyStream()
	if stream == nil {
		return http.NoBody
	}
	return &arriving{conn: r.conn, stream: stream, missing: int64(r.http.Request.Header.ContentLength())}
}

// body returns the request's body, decompressed, as a stream that fails once it has given more than maximum bytes.
func (r *request) body(maximum int64) (io.Reader, error) {
	declared := int64(r.http.Request.Header.ContentLength())
	if declared > maximum {
		return nil, tooLarge(maximum)
	}
	body := r.rawBody()
	switch encoding := r.http.Request.Header.ContentEncoding(); strings.ToLower(string(encoding)) {
	case "", "identity":
		if declared != chunked {
			return body, nil
		}
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(limit(body, maximum))
		if err != nil {
			return nil, refusal.Invalid.Errorf("the body is not gzip: %w", err)
		}
		body = unzipped
	case "zstd":
		decoder, err := r.unzstd(limit(body, maximum))
		if err != nil {
			return nil, err
		}
		body = decoder
	default:
		return nil, refusal.Invalid.Errorf("Content-Encoding %q is not supported: use gzip or zstd", encoding)
	}
	return limit(body, maximum), nil
}

// unzstd holds as much memory as the first frame asks for, and allows later ones no more than is usual.
func (r *request) unzstd(body io.Reader) (io.Reader, error) {
	const usualWindow = 8 << 20
	buffered := bufio.NewReader(body)
	head, err := buffered.Peek(zstd.HeaderMaxSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var frame zstd.Header
	window := uint64(maxZstdWindow) // a skippable frame tells nothing of what follows it
	if err := frame.Decode(head); err != nil {
		window = 0 // the decoder will say what is wrong
	} else if frame.SingleSegment {
		window = min(window, frame.FrameContentSize)
	} else if !frame.Skippable {
		window = min(window, frame.WindowSize)
	}
	if err := r.reserve(budget.Windows, "the zstd window of this body", int64(window), 0); err != nil {
		return nil, err
	}
	// With a concurrency of one the decoder starts no goroutine, so it needs no Close.
	return zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(max(window, usualWindow)))
}

// file returns the first part of a multipart body, or else the body itself. Nothing is held in memory.
func (r *request) file(maximum int64) (content io.Reader, name string, err error) {
	body, err := r.body(maximum)
	boundary := r.http.Request.Header.MultipartFormBoundary()
	if err != nil || len(boundary) == 0 {
		return body, "", err
	}
	parts := multipart.NewReader(body, string(boundary))
	part, err := parts.NextPart()
	if err != nil {
		return nil, "", refusal.Invalid.Errorf("the multipart body holds no file: %w", err)
	}
	return &onlyPart{part, parts}, part.FileName(), nil
}

// document returns a JSON text that was sent as the body or as a form's file.
func (r *request) document() ([]byte, error) {
	content, _, err := r.file(maxDocumentBytes)
	if err != nil {
		return nil, err
	}
	text, err := r.wholeBody(new([smallBytes]byte), content, budget.Requests, documentCost)
	return bytes.Clone(text), err
}

// decode reads a JSON body into value.
func (r *request) decode(value any) error {
	text, err := r.document()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return refusal.Invalid.Errorf("the body is not the expected JSON: %w", err)
	}
	return nil
}

// arriving reads a body off the connection. fasthttp ends a body that was cut short with a plain EOF,
// which would let half an upload pass for a whole one.
type arriving struct {
	conn    net.Conn
	stream  io.Reader
	missing int64 // negative if the length was not declared
	started bool
}

func (a *arriving) Read(p []byte) (int, error) {
	// Small bodies came with the headers. Large ones may take as long as they keep moving.
	if a.started {
		if err := a.conn.SetReadDeadline(time.Now().Add(stallTimeout)); err != nil {
			return 0, err
		}
	}
	a.started = true
	n, err := a.stream.Read(p)
	a.missing -= int64(n)
	switch {
	case err == nil, errors.Is(err, io.EOF) && a.missing <= 0:
		return n, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, refusal.Timeout.Errorf("the body stalled for %s", stallTimeout)
	default:
		return n, refusal.Invalid.Errorf("the body was cut short: %v", err) //nolint:errorlint // it must not pass for io.EOF
	}
}

// limited is io.LimitedReader, except that it fails at the limit instead of pretending to end.
type limited struct {
	io.Reader
	left, limit int64
}

func limit(r io.Reader, maximum int64) io.Reader { return &limited{r, maximum, maximum} }

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	l.left -= int64(n)
	if l.left < 0 {
		return 0, tooLarge(l.limit)
	}
	return n, err
}

func tooLarge(maximum int64) error {
	return refusal.TooLarge.Errorf("the body is larger than the limit of %s", humanize.IBytes(uint64(maximum)))
}

// onlyPart reads a part, and fails at its end if another file follows: that one would be lost unnoticed.
type onlyPart struct {
	*multipart.Part
	rest *multipart.Reader
}

func (o *onlyPart) Read(p []byte) (int, error) {
	n, err := o.Part.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return n, refusal.Invalid.Errorf("the multipart body was cut short")
	}
	if errors.Is(err, io.EOF) && o.rest != nil {
		if next, _ := o.rest.NextPart(); next != nil {
			return n, refusal.Invalid.Errorf("send one file per request: the form also holds %q",
				strings.TrimSpace(next.FormName()+" "+next.FileName()))
		}
		o.rest = nil
	}
	return n, err
}
