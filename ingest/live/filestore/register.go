package filestore

import (
	"bytes"
	"os"

	"github.com/gamaydb/gamay/internal/vfs"
)

// maxRegisterBytes is the size at which a register's file starts over.
const maxRegisterBytes = 64 << 10

// A Register keeps one line of text that changes often. Setting it costs one write and no sync, so it outlasts the
// process, and a power cut may take it back to an earlier line or to none. It is not safe for concurrent use.
type Register struct {
	fs   vfs.FS
	path string
	file vfs.File // whose last whole line counts; nil until the first Set
	size int
}

// Register returns the register in a file of the folder.
func (f Folder) Register(path string) *Register { return &Register{fs: f.store.fs, path: path} }

// Get returns the line, or nothing if there is none.
func (r *Register) Get() string {
	data, _ := os.ReadFile(r.path) // the first Set makes the file
	whole := data[:max(bytes.LastIndexByte(data, '\n'), 0)]
	return string(whole[bytes.LastIndexByte(whole, '\n')+1:])
}

// Set replaces the line.
func (r *Register) Set(line string) (err error) {
	fresh := r.file == nil || r.size > maxRegisterBytes
	if fresh {
		r.Close()
		if r.file, err = r.fs.Create(r.path + vfs.TempSuffix); err != nil {
			r.file = nil
			return err
		}
	}
	n, err := r.file.Write(append([]byte(line), '\n'))
	r.size += n
	if err == nil && fresh {
		err = r.fs.Rename(r.path+vfs.TempSuffix, r.path)
	}
	if err != nil {
		r.Close() // so that nothing follows half a line
	}
	return err
}

// Close lets go of the file, until the next Set.
func (r *Register) Close() {
	if r.file != nil {
		_ = r.file.Close() // nothing was promised to be durable
	}
	r.file, r.size = nil, 0
}
