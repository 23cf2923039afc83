package spool

import (
	"context"
	"io"
	"sync"
)

// Pipe carries a reply to its client while it is still being made. Writing never waits: a writer that wants to keep
// pace with the client calls Await. It holds two buffers, one that fills and one that is being sent.
type Pipe struct {
	space *Space

	mu      sync.Mutex
	changed *sync.Cond
	filling *Buffer // nil if the reader has taken all
	ended   error   // why nothing more will be written; io.EOF if the reply is whole
}

// NewPipe returns a pipe that starts with the content of first, and owns it.
func (s *Space) NewPipe(first *Buffer) *Pipe {
	p := &Pipe{space: s, filling: first}
	p.changed = sync.NewCond(&p.mu)
	return p
}

func (p *Pipe) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended != nil {
		return 0, p.ended
	}
	if p.filling == nil {
		p.filling = p.space.NewBuffer(int64(len(data)))
	}
	p.changed.Broadcast()
	return p.filling.Write(data)
}

// Unread returns the bytes that the reader has not begun to send.
func (p *Pipe) Unread() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.filling == nil {
		return 0
	}
	return p.filling.Len()
}

// Await returns once at most so many bytes are unread, or ctx has ended.
func (p *Pipe) Await(ctx context.Context, unread int64) error {
	stop := context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.changed.Broadcast()
	})
	defer stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.filling != nil && p.filling.Len() > unread && ctx.Err() == nil {
		p.changed.Wait()
	}
	return ctx.Err()
}

// End follows the last write. Unless failure is nil, the reader gets it after the last byte.
func (p *Pipe) End(failure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended != nil {
		return
	}
	p.ended = failure
	if failure == nil {
		p.ended = io.EOF
	}
	p.changed.Broadcast()
}

// WriteTo sends all that is written until End.
func (p *Pipe) WriteTo(w io.Writer) (total int64, err error) {
	for {
		buffer, err := p.take()
		if err == io.EOF { //nolint:errorlint // A failure that only wraps it is still one.
			return total, nil
		}
		if err != nil {
			return total, err
		}
		n, err := buffer.WriteTo(w)
		buffer.Close()
		total += n
		if err != nil {
			return total, err
		}
	}
}

func (p *Pipe) take() (*Buffer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.filling == nil && p.ended == nil {
		p.changed.Wait()
	}
	buffer := p.filling
	if buffer == nil {
		return nil, p.ended
	}
	p.filling = nil
	p.changed.Broadcast()
	return buffer, nil
}

// Close is for the reader. It frees what is unread, and fails every later write.
func (p *Pipe) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.filling.Close()
	p.filling, p.ended = nil, context.Canceled
	p.changed.Broadcast()
	return nil
}
