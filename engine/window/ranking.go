package window

import (
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// ranking binds a function that gives each row a place in its partition.
func ranking(kind Ranking, fill func(places []int64, b *block, peers *marks)) func(*Call, []*expr.Expr, expr.Scope) error {
	return func(c *Call, _ []*expr.Expr, _ expr.Scope) error {
		c.Result.Type, c.ranking = format.Long, kind
		c.start = func(e *evaluation) function {
			var answers vector.Vector
			return func(b *block) *vector.Vector {
				answers.Resize(format.Long, b.rows.Len())
				fill(answers.Ints, b, &e.rows.peers)
				return &answers
			}
		}
		return nil
	}
}

func rowNumber(places []int64, b *block, _ *marks) {
	for i, partition := range b.partitions {
		places[i] = int64(b.first + i - partition.From + 1)
	}
}

func rank(places []int64, b *block, _ *marks) {
	for i, partition := range b.partitions {
		places[i] = int64(b.peers[i].From - partition.From + 1)
	}
}

func denseRank(places []int64, b *block, peers *marks) {
	for i, partition := range b.partitions {
		places[i] = int64(peers.before(b.peers[i].From) - peers.before(partition.From) + 1)
	}
}

// distribution binds a function that gives each row a share of its partition.
func distribution(share func(partition, peers Span) float64) func(*Call, []*expr.Expr, expr.Scope) error {
	return func(c *Call, _ []*expr.Expr, _ expr.Scope) error {
		c.Result.Type = format.Double
		c.start = func(*evaluation) function {
			var answers vector.Vector
			return func(b *block) *vector.Vector {
				answers.Resize(format.Double, b.rows.Len())
				for i, partition := range b.partitions {
					answers.Floats[i] = share(partition, b.peers[i])
				}
				return &answers
			}
		}
		return nil
	}
}

func percentRank(partition, peers Span) float64 {
	return float64(peers.From-partition.From) / float64(max(partition.To-partition.From-1, 1))
}

func cumeDist(partition, peers Span) float64 {
	return float64(peers.To-partition.From) / float64(partition.To-partition.From)
}

func bindNtile(c *Call, args []*expr.Expr, scope expr.Scope) error {
	buckets, err := c.wholeOperand(args[0], "the argument of NTILE", scope)
	c.Result.Type = format.Long
	c.start = func(*evaluation) function {
		var answers vector.Vector
		return func(b *block) *vector.Vector {
			answers.Resize(format.Long, b.rows.Len())
			for i, partition := range b.partitions {
				v, at := buckets.at(c, b, i)
				switch {
				case v.IsNull(at):
					answers.SetNull(i)
				case v.Ints[at] < 1:
					must(fault.New(fault.Execution, "the argument of NTILE must be above 0, and is %d", v.Ints[at]))
				default:
					answers.Ints[i] = bucketOf(int64(b.first+i-partition.From), int64(partition.To-partition.From), v.Ints[at])
				}
			}
			return &answers
		}
	}
	return err
}

// bucketOf deals rows out evenly. The first buckets take one more each, if some are left over.
func bucketOf(row, rows, buckets int64) int64 {
	size, larger := rows/buckets, rows%buckets
	if row < larger*(size+1) {
		return row/(size+1) + 1
	}
	return (row-larger)/size + 1
}
