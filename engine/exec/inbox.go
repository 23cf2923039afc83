package exec

import (
	"sync"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/spill"
	"github.com/gamaydb/gamay/format"
)

// Inbox keeps the chunks that a server is sent for one exchange, until the fragment that reads them runs. It never
// makes a sender wait: what memory cannot hold goes to disk.
type Inbox struct {
	// Memory is the inbox's own part of the query's.
	Memory *budget.Query
	Disk   *spill.Space
	// SpillThreshold is that of the Execution.
	SpillThreshold int

	mu      sync.Mutex
	chunks  [][]byte
	file    *spill.File
	spilled []spill.Frame
}

// Put takes over a chunk.
func (in *Inbox) Put(chunk []byte) (err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	// It leaves most of the memory to the operators that are sending, and to those that will read.
	size := in.Memory.Used() + len(chunk)
	if size < in.Memory.Left()/8 && (in.SpillThreshold == 0 || size < in.SpillThreshold) {
		in.chunks = append(in.chunks, chunk)
		return in.Memory.Add(len(chunk), "the rows of an exchange")
	}
	if in.file == nil {
		if in.file, err = in.Disk.Create(); err != nil {
			return err
		}
	}
	frame, err := in.file.WriteBytes(&chunk)
	in.spilled = append(in.spilled, frame)
	return err
}

// push gives sink the rows, once all have been put.
func (in *Inbox) push(env Env, columns []format.Field, sink Sink) error {
	defer in.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	reader := env.newChunkReader(columns)
	for _, chunk := range in.chunks {
		if err := reader.push(chunk, sink); err != nil {
			return err
		}
	}
	if in.file != nil {
		env.step.Spilled.Add(in.file.Size())
	}
	var scratch []byte
	for _, frame := range in.spilled {
		chunk, err := in.file.ReadBytes(frame, &scratch)
		if err != nil {
			return err
		}
		if err := reader.push(chunk, sink); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the memory and the disk.
func (in *Inbox) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.Memory.Close()
	if in.file != nil {
		in.file.Close()
	}
	in.chunks, in.file, in.spilled = nil, nil, nil
}
