//go:build !linux

package keys

func preferHugePages([]byte) {}
