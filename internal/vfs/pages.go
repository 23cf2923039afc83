package vfs

import "io"

const hugePage = 2 << 20

// PageWriter buffers writes into pieces of exactly one huge page. Linux then caches the file in huge pages, where
// the filesystem can, and a mapping of it costs an eighth of the faults and far fewer TLB misses.
// Each piece starts on its way to the disk at once, which leaves a sync little to wait for.
type PageWriter struct {
	out  io.Writer
	page []byte
	err  error
}

// NewPageWriter returns a writer to the start of a file.
func NewPageWriter(out io.Writer) *PageWriter { return &PageWriter{out: out} }

func (w *PageWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && w.err == nil {
		piece := p[written:min(len(p), written+hugePage-len(w.page))]
		if len(w.page)+len(piece) > hugePage/16 && cap(w.page) < hugePage {
			w.page = append(make([]byte, 0, hugePage), w.page...)
		}
		w.page, written = append(w.page, piece...), written+len(piece)
		if len(w.page) == hugePage {
			_ = w.Flush() // which keeps its error
			startWriteback(w.out)
		}
	}
	return written, w.err
}

// Flush writes what is left, and returns the first error of any write.
func (w *PageWriter) Flush() error {
	if w.err == nil && len(w.page) > 0 {
		_, w.err = w.out.Write(w.page)
	}
	w.page = w.page[:0]
	return w.err
}
