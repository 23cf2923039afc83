package deepstore

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
)

// DeleteTable durably removes all that a store has of a table, which nothing may write to any more.
func DeleteTable(ctx context.Context, s Store, tableID string) error {
	if path, ok := LocalPath(s, Key(tableID, "", "")); ok { // the folder goes too, with any partial files
		f := s.(*folder)
		return errors.Join(f.fs.Remove(filepath.Dir(path)), f.fs.SyncDir(f.root))
	}
	keys, err := s.List(ctx, tableID)
	for _, key := range keys {
		if err == nil {
			err = s.Delete(ctx, key)
		}
	}
	return err
}

// ParseKey undoes Key.
func ParseKey(key string) (segment, hash string, ok bool) {
	_, name, _ := strings.Cut(key, "/")
	name, ok = strings.CutSuffix(name, extension)
	dot := strings.LastIndexByte(name, '.')
	if !ok || dot < 0 {
		return "", "", false
	}
	return name[:dot], name[dot+1:], true
}
