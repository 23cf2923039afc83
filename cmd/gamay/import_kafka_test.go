//go:build integration

package main

import (
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
)

func TestIntegrationAnImportUnderALiveKafkaStreamGivesEachRowOnce(t *testing.T) {
	importUnderALiveStream(t, testkit.Kafka(t))
}
