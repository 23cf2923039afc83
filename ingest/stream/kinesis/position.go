package kinesis

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"

	"github.com/gamaydb/gamay/ingest/stream"
)

// An offset is a sequence number and a second part, and has three forms.
//
//   - A record and an index in it, since an aggregate holds many messages. A plain one is at 0, and 1 is after it.
//   - A mark: a record and a time in milliseconds, before which no other followed it. It outlasts the record,
//     and so tells a quiet shard from one whose messages expired.
//   - A start: 0 and a time, as Kinesis cannot name the end of a shard by sequence number. 0:0 is the oldest.
//     It moves like a mark while the shard is quiet.
const (
	noRecord     = "0"
	smallestMark = 1 << 32

	// Marks move seldom, as each move makes a segment, and in step, so that every replica gets to the same one.
	markStep = 4 * time.Hour
	// markMargin is far more than the clock of a client that AWS accepts can be off.
	markMargin = time.Hour
)

func offsetOf(sequence string, second int64) (stream.Offset, error) {
	return stream.ParseOffset(sequence + ":" + strconv.FormatInt(second, 10))
}

func startAt(t time.Time) stream.Offset { return stream.Offset2(0, uint64(max(t.UnixMilli(), 0))) }

func isStart(offset stream.Offset) bool { return anchorOf(offset) == noRecord }

// anchorOf returns the record that an offset is beside, or noRecord.
func anchorOf(offset stream.Offset) string {
	sequence, _, _ := strings.Cut(offset.String(), ":")
	return sequence
}

// markedAt returns the time of a mark, and the zero time for any other offset.
func markedAt(offset stream.Offset) time.Time {
	if _, millis, _ := offset.Parts(); millis >= smallestMark && anchorOf(offset) != noRecord {
		return time.UnixMilli(int64(millis))
	}
	return time.Time{}
}

// iteratorAt asks for the records from an offset on. Where it can, it asks for the offset's own record
// too: if that comes back, retention has not reached anything after it.
func iteratorAt(offset stream.Offset) *kinesis.GetShardIteratorInput {
	_, millis, _ := offset.Parts()
	switch sequence := anchorOf(offset); {
	case sequence != noRecord:
		return &kinesis.GetShardIteratorInput{ShardIteratorType: types.ShardIteratorTypeAtSequenceNumber, StartingSequenceNumber: &sequence}
	case millis == 0:
		return &kinesis.GetShardIteratorInput{ShardIteratorType: types.ShardIteratorTypeTrimHorizon}
	default:
		instant := aws.Time(time.UnixMilli(int64(millis)))
		return &kinesis.GetShardIteratorInput{ShardIteratorType: types.ShardIteratorTypeAtTimestamp, Timestamp: instant}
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
