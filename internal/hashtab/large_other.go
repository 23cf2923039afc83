//go:build !linux

package hashtab

func adviseHuge([]byte) {}
