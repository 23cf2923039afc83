//go:build !linux

package store

import "os"

// allocate does nothing: APFS writes every change to new blocks, so none can be kept for it.
func allocate(*os.File, int64) error { return nil }
