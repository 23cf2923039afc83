//go:build !linux || race

package conns

import "net"

func withDirectCalls(conn net.Conn) net.Conn { return conn }
