package assign

import "slices"

// Balance returns the servers for each of a table's units, such that loads differ by at most one
// among servers that can stand in for each other, and as few replicas as possible move.
func (p *Pool) Balance(units []Unit) [][]string {
	b := balancer{Pool: p, units: units, placed: make([][]string, len(units))}
	for i, u := range units {
		b.placed[i] = p.Place(u)
	}
	if len(p.slots) == 0 {
		return b.placed
	}
	groups := p.slots[:1]
	if p.partitioned() {
		groups = p.slots
	}
	for _, b.servers = range groups {
		b.balance()
	}
	for _, holders := range b.placed {
		p.ordered(holders)
	}
	return b.placed
}

// balancer evens the load of one set of servers that can stand in for each other.
type balancer struct {
	*Pool
	units   []Unit
	placed  [][]string
	servers []string
}

func (b *balancer) balance() {
	total := 0
	for _, server := range b.servers {
		total += b.load[server]
	}
	// The servers above their share shed load before those below it are filled.
	floor := total / len(b.servers)
	limits := []int{floor + min(1, total%len(b.servers)), floor}
	// A replica that has to move anyway can go anywhere at no cost, so those are tried first.
	for _, limit := range limits {
		for b.shuffle(limit) {
		}
	}
	for _, limit := range limits {
		for unit := range b.units {
			b.level(unit, limit)
		}
	}
}

func (b *balancer) pinned(unit int) bool { return b.units[unit].Pin != Unpinned && b.partitioned() }

func (b *balancer) move(unit int, from, to string) {
	b.placed[unit][slices.Index(b.placed[unit], from)] = to
	b.load[from]--
	b.load[to]++
}

// level moves a unit's replicas from servers that hold more than limit to those that hold fewer.
func (b *balancer) level(unit, limit int) {
	for _, from := range b.placed[unit] {
		if b.load[from] <= limit || !slices.Contains(b.servers, from) || b.pinned(unit) {
			continue
		}
		to := b.best(b.servers, b.placed[unit])
		if to != "" && b.load[to] < limit && b.absence(to) == 0 {
			b.move(unit, from, to)
		}
	}
}

// shuffle passes one replica's worth of load from a server above limit to one below it, by redirecting replicas that
// are moving anyway. No server holds a unit twice, so that can take a chain of them. It reports whether there was one.
func (b *balancer) shuffle(limit int) bool {
	type hop struct {
		unit int
		from string
	}
	queue := slices.DeleteFunc(slices.Clone(b.servers), func(server string) bool { return b.load[server] <= limit })
	reached := map[string]hop{}
	for _, server := range queue {
		reached[server] = hop{}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		if b.load[from] < limit {
			for to := from; reached[to].from != ""; to = reached[to].from {
				b.move(reached[to].unit, reached[to].from, to)
			}
			return true
		}
		for unit := 0; unit < len(b.units) && len(reached) < len(b.servers); unit++ {
			if !slices.Contains(b.placed[unit], from) || slices.Contains(b.units[unit].Servers, from) || b.pinned(unit) {
				continue
			}
			for _, to := range b.servers {
				_, seen := reached[to]
				if !seen && !slices.Contains(b.placed[unit], to) && b.absence(to) == 0 {
					reached[to], queue = hop{unit, from}, append(queue, to)
				}
			}
		}
	}
	return false
}
