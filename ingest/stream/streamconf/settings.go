// Package streamconf reads the settings that all stream sources share, from one of a table's
// streamConfigMaps.
package streamconf

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Common is what every source needs to know.
type Common struct {
	Topic          string
	FetchTimeout   time.Duration // the longest that a read waits on a quiet partition
	ConnectTimeout time.Duration // the longest wait for a connection, or for a reply that is due
}

// maxFetchMillis keeps a quiet partition answering, since that is all that tells it from a stalled link.
const maxFetchMillis = 1_000

// Parse reads the common settings under a source's prefix, such as "stream.kafka.".
func Parse(settings map[string]string, prefix string) (Common, error) {
	topic, err := Required(settings, prefix+"topic.name")
	if err != nil {
		return Common{}, err
	}
	fetch, err := Positive(settings, prefix+"fetch.timeout.millis", maxFetchMillis)
	if err != nil {
		return Common{}, err
	}
	connect, err := Positive(settings, prefix+"connection.timeout.millis", 30_000)
	return Common{topic, time.Duration(min(fetch, maxFetchMillis)) * time.Millisecond, time.Duration(connect) * time.Millisecond}, err
}

// Required returns the value of key, or of the first of its other spellings that has one.
func Required(settings map[string]string, key string, otherSpellings ...string) (string, error) {
	for _, spelling := range append([]string{key}, otherSpellings...) {
		if value := strings.TrimSpace(settings[spelling]); value != "" {
			return value, nil
		}
	}
	return "", fmt.Errorf("the stream config needs %s", key)
}

// Positive returns the value of key as a positive number, or fallback if it has none.
func Positive(settings map[string]string, key string, fallback int32) (int32, error) {
	text := strings.TrimSpace(settings[key])
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%s is %q: want a whole number from 1 to 2147483647", key, text)
	}
	return int32(n), nil
}
