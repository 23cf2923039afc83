package filestore

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/vfs"
)

const outlineExtension = ".outline"

// Cold returns the folder of what the server keeps of the table's cold segments: their outlines, and the files that
// are in the cache. It need not exist, and all that it holds can be had again from the deep store.
func (f Folder) Cold() Folder { return Folder{Dir: filepath.Join(f.Dir, "cold"), store: f.store} }

// Make makes the folder if it is missing.
func (f Folder) Make() error { return vfs.MkdirAll(f.store.fs, f.Dir) }

func (f Folder) outlinePath(name, hash string) string {
	return filepath.Join(f.Dir, name+"."+hash+outlineExtension)
}

// WriteOutline stores the outline of a segment's committed file.
func (f Folder) WriteOutline(name, hash string, outline *segment.Outline) error {
	var encoded bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&encoded).Encode(outline), f.Make()); err != nil {
		return err
	}
	data := binary.LittleEndian.AppendUint32(encoded.Bytes(), crc32.ChecksumIEEE(encoded.Bytes()))
	return vfs.WriteFile(f.store.fs, f.outlinePath(name, hash), data)
}

// ReadOutline returns what WriteOutline stored, or nil if that is missing or damaged.
func (f Folder) ReadOutline(name, hash string) *segment.Outline {
	data, err := os.ReadFile(f.outlinePath(name, hash))
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil
	}
	outline := new(segment.Outline)
	if gob.NewDecoder(bytes.NewReader(data[:end])).Decode(outline) != nil {
		return nil
	}
	return outline
}

// RemoveOutline deletes an outline, if there is one.
func (f Folder) RemoveOutline(name, hash string) error {
	return f.store.fs.Remove(f.outlinePath(name, hash))
}

func parseOutlineName(file string) (name, hash string, ok bool) {
	stem, ok := strings.CutSuffix(file, outlineExtension)
	dot := strings.LastIndexByte(stem, '.')
	if !ok || dot < 0 {
		return "", "", false
	}
	return stem[:dot], stem[dot+1:], true
}

// KeepOutlines deletes all that an earlier run left in a Cold folder, but for the outlines that keep accepts.
func (f Folder) KeepOutlines(keep func(name, hash string) bool) error {
	return f.removeIf(func(file string) bool {
		name, hash, isOutline := parseOutlineName(file)
		return !isOutline || !keep(name, hash)
	})
}

// PurgeOutlines deletes the outlines that keep rejects, and makes all removals from a Cold folder durable.
func (f Folder) PurgeOutlines(keep func(name, hash string) bool) error {
	return f.removeIf(func(file string) bool {
		name, hash, isOutline := parseOutlineName(file)
		return isOutline && !keep(name, hash)
	})
}

func (f Folder) removeIf(unwanted func(file string) bool) error {
	entries, err := os.ReadDir(f.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if unwanted(entry.Name()) {
			err = errors.Join(err, f.store.fs.Remove(filepath.Join(f.Dir, entry.Name())))
		}
	}
	return errors.Join(err, f.Sync())
}
