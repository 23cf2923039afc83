package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/gamaydb/gamay/ingest"
)

// status tells the user how a load is going. On a terminal it rewrites one line; elsewhere it adds one now and then.
type status struct {
	w        io.Writer
	terminal bool
	rows     atomic.Int64

	mu      sync.Mutex
	shown   bool // the line is on the terminal
	printed time.Time
	noted   map[string]bool
}

const (
	terminalInterval = 100 * time.Millisecond
	logInterval      = 10 * time.Second
)

func newStatus(w io.Writer) *status {
	return &status{w: w, terminal: isTerminal(w), printed: time.Now(), noted: map[string]bool{}}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (s *status) showf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal {
		fmt.Fprintf(s.w, "\r\x1b[K%.78s", fmt.Sprintf(format, args...))
		s.shown = true
	} else if time.Since(s.printed) >= logInterval {
		fmt.Fprintf(s.w, format+"\n", args...)
		s.printed = time.Now()
	}
}

func (s *status) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown {
		fmt.Fprint(s.w, "\r\x1b[K")
		s.shown = false
	}
}

// note prints a remark once, though a file that is read twice gives rise to it twice.
func (s *status) note(text string) {
	s.clear()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.noted[text] {
		s.noted[text] = true
		fmt.Fprintln(s.w, "note:", text)
	}
}

// took says how long something took, if a person is watching. Output that is kept stays the same from run to run.
func (s *status) took(started time.Time) string {
	if !s.terminal {
		return ""
	}
	return fmt.Sprintf(" in %.1f s", time.Since(started).Seconds())
}

// readAll hands each input to read, and meanwhile shows how far it has got.
func (s *status) readAll(ctx context.Context, doing string, inputs []input, read func(context.Context, string, io.Reader) error) error {
	var done atomic.Int64
	var total int64
	for _, in := range inputs {
		total += in.size
		if in.size < 0 {
			total = 0
			break
		}
	}
	var ticking sync.WaitGroup
	ticks, stop := context.WithCancel(ctx)
	ticking.Go(func() { s.tick(ticks, doing, &done, total) })
	defer s.clear()
	defer ticking.Wait()
	defer stop()

	for _, in := range inputs {
		file, err := in.open()
		if err != nil {
			return err
		}
		err = read(ctx, in.name, meter(file, &done))
		file.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *status) tick(ctx context.Context, doing string, done *atomic.Int64, total int64) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(terminalInterval):
		}
		line := fmt.Sprintf("%s: %s", doing, humanize.Bytes(uint64(done.Load())))
		if total > 0 {
			line = fmt.Sprintf("%s: %d%% of %s", doing, min(100, 100*done.Load()/total), humanize.Bytes(uint64(total)))
		}
		if rows := s.rows.Load(); rows > 0 {
			line += ", " + count(rows, "row")
		}
		s.showf("%s", line)
	}
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// meter counts the bytes that are read from r. A file can still be read in any order, as Parquet needs.
func meter(r io.Reader, bytes *atomic.Int64) io.Reader {
	if file, ok := r.(*os.File); ok {
		return meteredFile{meteredReader{r, bytes}, file}
	}
	return meteredReader{r, bytes}
}

type meteredReader struct {
	r     io.Reader
	bytes *atomic.Int64
}

func (m meteredReader) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.bytes.Add(int64(n))
	return n, err
}

type meteredFile struct {
	meteredReader
	file *os.File
}

func (m meteredFile) Seek(offset int64, whence int) (int64, error) {
	return m.file.Seek(offset, whence)
}

func (m meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.file.ReadAt(p, offset)
	m.bytes.Add(int64(n))
	return n, err
}

const rejectsSuffix = ".rejects.jsonl"

// rejectFile saves the rows that a load leaves out, as JSON lines. It is created for the first, and only ever added to.
type rejectFile struct {
	path, table string
	file        *os.File
	w           *bufio.Writer
}

func (r *rejectFile) add(row ingest.RejectedRow) (err error) {
	if r.file == nil {
		if r.path == "" {
			r.path = r.table + time.Now().UTC().Format("-20060102T150405Z") + rejectsSuffix
		}
		if r.file, err = os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return fmt.Errorf("saving a bad row: %w", err)
		}
		r.w = bufio.NewWriter(r.file)
	}
	encoder := json.NewEncoder(r.w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(row)
}

func (r *rejectFile) close() error {
	if r.file == nil {
		return nil
	}
	return errors.Join(r.w.Flush(), r.file.Close())
}
