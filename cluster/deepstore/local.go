package deepstore

import (
	"os"
	"path/filepath"
)

// LocalPath returns where a store keeps a key's file, if the store is a folder. A lone server links to that file,
// so that a segment takes its room on disk once.
func LocalPath(s Store, key string) (string, bool) {
	f, ok := s.(*folder)
	if !ok || checkKey(key) != nil {
		return "", false
	}
	return filepath.Join(f.root, key), true
}

// LocalTables returns the ids of the tables that a store has files of, if it is a folder.
func LocalTables(s Store) (ids []string, err error) {
	f, ok := s.(*folder)
	if !ok {
		return nil, nil
	}
	entries, err := os.ReadDir(f.root)
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}
