package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// A brokerError is an error code of the Kafka protocol.
type brokerError int16

const (
	errOffsetOutOfRange brokerError = 1
	errUnknownTopic     brokerError = 3
	errNoLeader         brokerError = 5
)

var brokerErrors = map[brokerError]struct {
	text   string
	passes bool // typical of a leader move or a new topic, and so worth another try
}{
	errOffsetOutOfRange: {"the offset is out of range", true},
	errUnknownTopic:     {"the topic or partition does not exist", true},
	errNoLeader:         {"the partition has no leader", true},
	2:                   {"the broker's log is corrupt", false},
	6:                   {"the broker is not the leader", true},
	7:                   {"the request timed out", true},
	9:                   {"the replica is not available", true},
	17:                  {"the topic name is not valid", false},
	29:                  {"the user may not read the topic", false},
	33:                  {"the broker does not take this SASL mechanism", false},
	34:                  {"the broker does not expect SASL here", false},
	56:                  {"the broker's disk failed", true},
	58:                  {"SASL authentication failed", false},
	74:                  {"the leader has changed", true},
	75:                  {"the broker does not know yet that it leads", true},
	78:                  {"the new leader has not caught up", true},
	100:                 {"the topic's id is not known", true},
	103:                 {"the topic's id has changed", true},
}

func (e brokerError) Error() string {
	if known, ok := brokerErrors[e]; ok {
		return fmt.Sprintf("%s (Kafka error %d)", known.text, int16(e))
	}
	return fmt.Sprintf("Kafka error %d", int16(e))
}

func errorOf(code int16) error {
	if code == 0 {
		return nil
	}
	return brokerError(code)
}

func mayPass(err error) bool {
	if code, ok := errors.AsType[brokerError](err); ok {
		return brokerErrors[code].passes
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// retry hides a leader move or a dropped connection. What lasts over a second is the caller's to report.
func retry(ctx context.Context, attempt func() error) error {
	err := attempt()
	giveUp := time.Now().Add(time.Second)
	for pause := time.Duration(0); err != nil && mayPass(err) && time.Until(giveUp) > pause; pause = 2*pause + 10*time.Millisecond {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			err = attempt()
		}
	}
	return err
}
