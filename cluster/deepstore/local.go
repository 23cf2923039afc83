package deepstore

import "path/filepath"

// LocalPath returns where a store keeps a key's file, if the store is a folder. A lone server links to that file,
// so that a segment takes its room on disk once.
func LocalPath(s Store, key string) (string, bool) {
	f, ok := s.(*folder)
	if !ok || checkKey(key) != nil {
		return "", false
	}
	return filepath.Join(f.root, key), true
}
