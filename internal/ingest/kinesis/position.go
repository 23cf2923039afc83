package kinesis

import (
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"

	"github.com/gamaydb/gamay/internal/ingest/stream"
)

// An offset is a sequence number and one of these. Kinesis cannot name the end of a shard by sequence
// number, so a start is 0 and a time in milliseconds, which comes before every record; 0:0 is the oldest.
const (
	atRecord     = "0"
	afterRecord  = "1"
	afterExpired = "2" // the record has expired, and so has any that followed it before we looked
)

func offsetOf(sequence, side string) (stream.Offset, error) {
	return stream.ParseOffset(sequence + ":" + side)
}

// anchorOf returns the record that an offset is beside, which is "0" for a start.
func anchorOf(offset stream.Offset) (sequence, side string) {
	sequence, side, _ = strings.Cut(offset.String(), ":")
	return sequence, side
}

// iteratorAt asks for the records from an offset on. Where it can, it asks for the offset's own record
// too, and says so: if that comes back, retention has not reached anything after it.
func iteratorAt(offset stream.Offset) (input *kinesis.GetShardIteratorInput, anchored bool) {
	_, millis, _ := offset.Parts()
	switch sequence, side := anchorOf(offset); {
	case sequence == "0" && millis == 0:
		return &kinesis.GetShardIteratorInput{ShardIteratorType: types.ShardIteratorTypeTrimHorizon}, false
	case sequence == "0":
		instant := aws.Time(time.UnixMilli(int64(millis)))
		return &kinesis.GetShardIteratorInput{ShardIteratorType: types.ShardIteratorTypeAtTimestamp, Timestamp: instant}, false
	default:
		input = &kinesis.GetShardIteratorInput{ShardIteratorType: types.ShardIteratorTypeAtSequenceNumber,
			StartingSequenceNumber: &sequence}
		return input, side != afterExpired
	}
}

const shardPrefix = "shardId-"

func shardName(partition int) string { return fmt.Sprintf("%s%012d", shardPrefix, partition) }

func partitionOf(shard string) (partition int, err error) {
	if _, err := fmt.Sscanf(shard, shardPrefix+"%d", &partition); err != nil || shardName(partition) != shard {
		return 0, fmt.Errorf("shard %q is not named %s and twelve digits", shard, shardPrefix)
	}
	return partition, nil
}
