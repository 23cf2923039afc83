package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"

	"github.com/gamaydb/gamay/ingest/javatls"
)

// maxReply bounds what a length read from the wire can make us allocate.
const maxReply = 1 << 30

// A conn is a connection to one broker, for one goroutine at a time. After an error it must be closed,
// unless the error is errInterrupted.
type conn struct {
	*protocol.Conn
	config  *config
	newest  map[protocol.ApiKey]int16 // the newest version of each request that the broker takes
	request int32                     // the correlation id of the last send
	buffer  []byte                    // the last reply that receive read
}

// errInterrupted means that the context ended before a reply began. The reply can still be received.
var errInterrupted = errors.New("interrupted")

func dial(ctx context.Context, config *config, address string) (*conn, error) {
	socket, err := dialSocket(ctx, config, address)
	if err != nil {
		return nil, fmt.Errorf("broker %s: %w", address, err)
	}
	c := &conn{Conn: protocol.NewConn(socket, config.clientID), config: config, newest: map[protocol.ApiKey]int16{}}
	if err = c.agreeVersions(ctx); err == nil && config.sasl != nil {
		err = c.authenticate(withBroker(ctx, address), config.sasl)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("broker %s: %w", address, err)
	}
	return c, nil
}

func dialSocket(ctx context.Context, config *config, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: config.ConnectTimeout}
	if config.tls == nil {
		return dialer.DialContext(ctx, "tcp", address)
	}
	secure, err := javatls.Config(config.tls)
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{NetDialer: dialer, Config: secure}).DialContext(ctx, "tcp", address)
}

func (c *conn) agreeVersions(ctx context.Context) error {
	reply, err := call[*apiversions.Response](ctx, c, &apiversions.Request{})
	if err != nil {
		return fmt.Errorf("no greeting (is security.protocol right?): %w", err)
	}
	agreed := map[protocol.ApiKey]int16{}
	for _, api := range reply.ApiKeys {
		key := protocol.ApiKey(api.ApiKey)
		c.newest[key], agreed[key] = api.MaxVersion, key.SelectVersion(api.MinVersion, api.MaxVersion)
	}
	c.SetVersions(agreed)
	if c.newest[protocol.Fetch] < oldestFetch {
		return cmp.Or(errorOf(reply.ErrorCode), errors.New("it is older than Kafka 0.11"))
	}
	return nil
}

// within runs I/O that must finish in the time given, and breaks it off when ctx ends.
func (c *conn) within(ctx context.Context, limit time.Duration, run func() error) error {
	if err := c.SetDeadline(time.Now().Add(limit)); err != nil {
		return err
	}
	brokenOff := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.SetDeadline(time.Unix(1, 0))
		close(brokenOff)
	})
	err := run()
	if !stop() {
		<-brokenOff // or it could break off the next request
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// call makes a request that kafka-go can both encode and decode.
func call[Reply protocol.Message](ctx context.Context, c *conn, request protocol.Message) (reply Reply, err error) {
	err = c.within(ctx, c.config.ConnectTimeout, func() error {
		message, err := c.RoundTrip(request)
		reply, _ = message.(Reply)
		return err
	})
	return reply, err
}

// send writes a request whose reply the caller will receive and decode itself.
func (c *conn) send(ctx context.Context, version int16, request protocol.Message) error {
	c.request++
	return c.within(ctx, c.config.ConnectTimeout, func() error {
		return protocol.WriteRequest(c, version, c.request, c.config.clientID, request)
	})
}

// receive reads the reply to the last send, which the broker may hold back for as long as wait.
// The bytes are valid until the next receive.
func (c *conn) receive(ctx context.Context, wait time.Duration, flexible bool) (*decoder, error) {
	var size uint32
	err := c.within(ctx, wait+c.config.ConnectTimeout, func() error {
		head, err := c.Peek(4)
		if err == nil {
			size = binary.BigEndian.Uint32(head)
		}
		return err
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, errInterrupted
	case err != nil:
		return nil, err
	case size > maxReply:
		return nil, fmt.Errorf("a reply claims %d bytes", size)
	}
	c.buffer = slices.Grow(c.buffer[:0], 4+int(size))[:4+size]
	err = c.within(ctx, c.config.ConnectTimeout, func() error {
		_, err := io.ReadFull(c, c.buffer)
		return err
	})
	if err != nil {
		return nil, err
	}
	d := &decoder{data: c.buffer[4:], flexible: flexible}
	if id := d.int32(); id != c.request {
		return nil, fmt.Errorf("got the reply to request %d, not %d", id, c.request)
	}
	d.skipTags()
	return d, nil
}
