//go:build !linux

package vfs

import "io"

func startWriteback(io.Writer) {}
