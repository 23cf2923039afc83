package kafkatest

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/linktest"
)

// Link returns a link to a lone broker. A client goes on to whatever address the broker gives for itself, so the link
// puts its own there.
func Link(t testing.TB, broker string) *linktest.Link {
	t.Helper()
	onTheWire := func(address string) []byte {
		parsed, err := netip.ParseAddrPort(address)
		check(t, err)
		return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
	}
	link := linktest.New(t, broker)
	advertised, own := onTheWire(broker), onTheWire(link.Address())
	link.Rewrite(func(data []byte, reply bool) []byte {
		if !reply {
			return data
		}
		return bytes.ReplaceAll(data, advertised, own)
	})
	return link
}
