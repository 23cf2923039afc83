package config

import "fmt"

// CheckRelay says why rows that are pushed to a table cannot be written to its stream.
func (s *Stream) CheckRelay() error {
	switch {
	case s.Type != "kafka":
		return fmt.Errorf("its streamType is %s, and only push and kafka can be written to", s.Type)
	case s.Decoder.Encoding != JSON && s.Decoder.Encoding != CSV:
		return fmt.Errorf("its messages are %s, and only JSON and CSV can be pushed to Kafka", s.Decoder.Encoding)
	}
	return nil
}
