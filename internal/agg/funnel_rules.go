package agg

// funnelRules say what makes a chain: events in order, of which the first meets the first step, the second the second,
// and so on, and of which the last comes less than window after the first.
type funnelRules struct {
	steps           int
	window          int64
	maxStepDuration int64 // between one event of a chain and the next

	strictIncrease      bool // no two events of a chain have the same time
	strictOrder         bool // no event at all lies between two of a chain
	strictDeduplication bool // no event that meets a step lies between the chain's event for that step and the next
	keepAll             bool // rows that meet no step count as events
}

type funnelOutcome struct {
	furthest  int // the length of the longest chain
	completed int // the most chains of all the steps that follow one another
}

// chain is the times of the first and the last event of a chain.
type chain struct {
	exists      bool
	first, last int64
}

// chainEnds holds the chains of one length that are worth extending. The chain that ended latest has also begun latest,
// so no other could do better, unless it ends at the very time of the next event.
type chainEnds struct {
	latest  chain
	earlier chain // the latest of those that ended before latest did
}

// follow looks at each of the sorted events once.
func (r *funnelRules) follow(events []funnelEvent) (outcome funnelOutcome) {
	var all [maxSteps]chainEnds
	ends := all[:r.steps] // by the step that they end with
	for _, event := range events {
		for step := r.steps - 1; step >= 0; step-- { // backwards, so that an event takes only one place in a chain
			meets := event.steps>>step&1 == 1
			if r.strictOrder || r.strictDeduplication && meets {
				ends[step] = chainEnds{}
			}
			if !meets {
				continue
			}
			next := chain{true, event.time, event.time}
			if step > 0 {
				next = r.extend(&ends[step-1], event.time)
			}
			if !next.exists {
				continue
			}
			outcome.furthest = max(outcome.furthest, step+1)
			if step == r.steps-1 {
				outcome.completed++
				clear(ends)
				break
			}
			ends[step].add(next)
		}
	}
	return outcome
}

func (r *funnelRules) extend(ends *chainEnds, time int64) chain {
	c := ends.latest
	if r.strictIncrease && c.last == time {
		c = ends.earlier
	}
	// Times only rise, so their differences fit in 64 bits without a sign.
	fits := uint64(time-c.first) < uint64(r.window) && uint64(time-c.last) <= uint64(r.maxStepDuration)
	return chain{c.exists && fits, c.first, time}
}

func (e *chainEnds) add(c chain) {
	if c.last != e.latest.last {
		e.earlier = e.latest
	}
	e.latest = c
}
