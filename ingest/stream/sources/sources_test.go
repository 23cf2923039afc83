package sources

import (
	"fmt"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
)

func TestEachTypeReachesItsSource(t *testing.T) {
	for streamType, want := range map[string]string{
		"kafka":   "the stream config needs stream.kafka.topic.name",
		"Pulsar":  "the stream config needs stream.pulsar.topic.name",
		"kinesis": "the stream config needs stream.kinesis.topic.name",
		"push":    "<nil>",
		"pigeon":  `streamType "pigeon" is not one of kafka, kinesis, pulsar, push`,
	} {
		if _, err := Open(testkit.Settings("streamType=" + streamType)); fmt.Sprint(err) != want {
			t.Errorf("%s gives %v", streamType, err)
		}
	}
}
