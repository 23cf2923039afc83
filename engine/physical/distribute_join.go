package physical

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/internal/sql"
)

// partitioning says that the value of a column decides which server has a row.
type partitioning struct {
	column logical.ID
	// stored is how a table's segments were placed. It is nil if an exchange has shuffled the rows by that column alone.
	stored *logical.Partitioning
}

func (d *distributor) storedPartitions(scan *logical.Node) (partitions []partitioning) {
	for _, stored := range scan.Table.Partitionings {
		i := slices.IndexFunc(scan.Columns, func(id logical.ID) bool { return d.Stored(id) != nil && d.Stored(id).Identity() == stored.Column })
		if i >= 0 {
			partitions = append(partitions, partitioning{scan.Columns[i], &stored})
		}
	}
	return partitions
}

// hashed returns what holds after a shuffle by some keys.
func hashed(keys []*sql.Expr) []partitioning {
	if len(keys) != 1 || keys[0].Kind != sql.Column {
		return nil
	}
	return []partitioning{{column: keys[0].ID}}
}

func (p partitioning) on(e *sql.Expr) bool { return e.Kind == sql.Column && e.ID == p.column }

// hashedOn reports whether rows that agree in some keys are on one server. Stored partitions do not count, since
// they say nothing of nulls.
func hashedOn(partitions []partitioning, keys []*sql.Expr) bool {
	return slices.ContainsFunc(partitions, func(p partitioning) bool { return p.stored == nil && slices.ContainsFunc(keys, p.on) })
}

// projected returns what holds for the columns that a node copies.
func projected(partitions []partitioning, n *logical.Node) (kept []partitioning) {
	for _, p := range partitions {
		for i, e := range n.Exprs {
			if p.on(e) {
				kept = append(kept, partitioning{n.Columns[i], p.stored})
			}
		}
	}
	return kept
}

// alike reports whether equal values are on the same server under both.
func (p partitioning) alike(other partitioning) bool {
	a, b := p.stored, other.stored
	if a == nil || b == nil {
		return a == b
	}
	common := maps.Clone(a.Servers)
	maps.DeleteFunc(common, func(partition int, server string) bool { return server == cmp.Or(b.Servers[partition], server) })
	return a.Function == b.Function && a.Count == b.Count && len(common) == 0
}

// maxBroadcastRows is the guess up to which every server can be expected to hold a side in memory.
const maxBroadcastRows = 2_000_000

// placeJoin joins in place if it can. Otherwise it moves the fewest rows: a small side to every server, or each row
// of both to the server for its keys.
func (d *distributor) placeJoin(n *logical.Node) placed {
	sides := [2]placed{d.place(n.Inputs[left]), d.place(n.Inputs[right])}
	keys := d.hashableKeys(n)
	rows := [2]float64{d.Estimate(n.Inputs[left]), d.Estimate(n.Inputs[right])}
	large := left
	if rows[right] > rows[left] {
		large = right
	}
	// A side can stay where it is, and meet all of the other there, unless rows of the other are given by themselves.
	stays := func(side int) bool {
		return aloneRows[n.Kind][1-side] == 0 && (side == left || n.Kind == logical.Inner && n.Exprs == nil) && d.staysOnServers(sides[side])
	}
	servers, small := d.servers(), rows[1-large]
	fits := small <= maxBroadcastRows && small*float64(servers-1) <= rows[large]
	// Where a few rows probe many, the broker's join does best, since their keys prune the scan of the many.
	worthShuffling := d.many(n.Inputs[1-large]) || sides[large].place == atServers && d.many(n.Inputs[large]) || n.Kind == logical.Full && d.many(n.Inputs[large])
	switch {
	case servers == 0:
	case d.forced == "" && colocated(sides, keys):
		return d.joined(n, "colocated", sides)
	case d.forced != byShuffle && (fits || d.forced != "") && stays(large), len(keys) == 0 && stays(large):
		return d.broadcast(n, sides, 1-large)
	case d.forced == byBroadcast && stays(1-large):
		return d.broadcast(n, sides, large)
	case len(keys) > 0 && worthShuffling && max(sides[left].place, sides[right].place) != atBroker:
		return d.shuffle(n, sides, keys)
	}
	return placed{Node: over(n, d.gathered(sides[left]), d.gathered(sides[right]))}
}

// hashableKeys returns the keys of a join whose values hash alike on both sides.
func (d *distributor) hashableKeys(n *logical.Node) []joinKey {
	j := &joining{Node: n}
	for side, input := range n.Inputs {
		j.sides[side].columns = logical.SetOf(input.Output()...)
	}
	d.err = cmp.Or(d.err, d.findKeys(j))
	return slices.DeleteFunc(j.keys, func(key joinKey) bool { return !key.asHeld })
}

func colocated(sides [2]placed, keys []joinKey) bool {
	for _, key := range keys {
		for _, l := range sides[left].partitions {
			matches := func(r partitioning) bool { return r.on(key.sides[right]) && l.alike(r) }
			if !key.nullsEqual && l.on(key.sides[left]) && slices.ContainsFunc(sides[right].partitions, matches) {
				return true
			}
		}
	}
	return false
}

func (d *distributor) broadcast(n *logical.Node, sides [2]placed, side int) placed {
	sides[side] = placed{Node: d.moved(sides[side], logical.Broadcast)}
	return d.joined(n, byBroadcast, sides)
}

func (d *distributor) shuffle(n *logical.Node, sides [2]placed, keys []joinKey) placed {
	inPlace := func(key joinKey, side int) bool { return hashedOn(sides[side].partitions, key.sides[side:side+1]) }
	i := slices.IndexFunc(keys, func(key joinKey) bool { return inPlace(key, left) || inPlace(key, right) })
	if i >= 0 {
		keys = keys[i : i+1]
	}
	for side := range sides {
		if i >= 0 && inPlace(keys[0], side) {
			continue
		}
		var by []*sql.Expr
		for _, key := range keys {
			by = append(by, key.sides[side])
		}
		sides[side] = placed{d.moved(sides[side], logical.Shuffle, by...), atServers, hashed(by)}
	}
	return d.joined(n, byShuffle, sides)
}

// joined returns the join on the servers. A side that may be filled in with nulls is no longer partitioned.
func (d *distributor) joined(n *logical.Node, strategy string, sides [2]placed) placed {
	join := *n
	join.Inputs, join.Strategy = []*logical.Node{sides[left].Node, sides[right].Node}, strategy
	p := placed{Node: &join, place: atServers}
	if n.Kind != logical.Full {
		p.partitions = sides[left].partitions
	}
	if n.Kind == logical.Inner {
		p.partitions = slices.Concat(p.partitions, sides[right].partitions)
	}
	return p
}
