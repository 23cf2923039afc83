//go:build !linux

package conns

import "golang.org/x/sys/unix"

// peerClosed is the poll event for a socket whose other end will send no more.
const peerClosed = unix.POLLHUP
