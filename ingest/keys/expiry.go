package keys

import (
	"cmp"
	"math"

	"github.com/gamaydb/gamay/format"
)

// Expiry says when keys are forgotten while a segment is the last.
type Expiry struct {
	// TTL is how long keys are remembered, and DeletedTTL how long deleted ones are. Zero means for ever.
	TTL, DeletedTTL float64
	// Plausible, if set, says whether a new highest value of the first comparison column may move the TTLs.
	// It must give the same answer whenever it is asked, so it cannot read the clock.
	Plausible func(format.Value) bool
}

// Expiry returns the TTLs that the rules set.
func (r *Rules) Expiry() Expiry {
	if r.Upsert == nil {
		return Expiry{TTL: r.Dedup.MetadataTTL}
	}
	return Expiry{TTL: r.Upsert.MetadataTTL, DeletedTTL: r.Upsert.DeletedKeysTTL}
}

// Enabled reports whether any key can expire.
func (e *Expiry) Enabled() bool { return e.TTL > 0 || e.DeletedTTL > 0 }

func orForever(ttl float64) float64 { return cmp.Or(ttl, math.Inf(1)) }

// age returns how far behind the watermark a word of the first comparison column lies.
func (x *Index) age(word uint64) float64 { return x.watermark - x.number(word) }

// number turns the word of the first comparison column back into its value.
func (x *Index) number(word uint64) float64 {
	if x.float {
		return format.FloatFromCode(int64(word))
	}
	return float64(int64(word))
}

// expire forgets the keys whose time is up. Their rows stay visible.
func (x *Index) expire() {
	if !x.expiry.Enabled() {
		return
	}
	ttl, deletedTTL := orForever(x.expiry.TTL), orForever(x.expiry.DeletedTTL)
	x.table.retain(func(e entry) bool {
		age := x.age(e[wordValues])
		if !(age > min(ttl, deletedTTL)) {
			return true
		}
		p, place := x.resolve(e.location())
		if p.visible.Test(place) && age <= ttl {
			return true
		}
		p.tracked.Clear(place)
		return false
	})
}

// raiseWatermark takes note of a row that has taken its key. It returns false if the row's time is implausible.
func (x *Index) raiseWatermark(row int, e entry) bool {
	if !x.expiry.Enabled() {
		return true
	}
	value := x.number(e[wordValues])
	if !(value > x.watermark) {
		return true
	}
	plausible := x.expiry.Plausible == nil || x.expiry.Plausible(x.columns.compared[0].Value(row))
	if plausible {
		x.watermark = value
	}
	return plausible
}
