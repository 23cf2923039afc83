package mutable

import (
	"encoding/binary"
	"hash/maphash"
	"sort"
	"sync/atomic"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/simd"
)

// dictionary numbers distinct keys in order of arrival. The key of a text is the text, and that of a number is
// eight bytes that sort as it does.
type dictionary struct {
	keys   texts
	seed   maphash.Seed
	slots  hashSlots // the writer's copy
	recent recentKeys
	warmed byte // keeps the loads of warmKeys from being compiled away
	// lows and highs list each id whose key was the smallest or largest so far when it arrived.
	lows, highs records
	shared      atomic.Pointer[hashSlots]
}

// hashSlots is a table with linear probing, at most half full. A slot in use holds 32 bits of hash above id+1.
type hashSlots []uint64

func newDictionary() *dictionary {
	d := &dictionary{seed: maphash.MakeSeed()}
	d.rehash(smallestPage)
	return d
}

func (d *dictionary) len() uint32 { return d.keys.ends.len }

// batchLen is how many values are interned together: enough for their cache misses to overlap.
const batchLen = 64

// internAll writes the ids of the elements of v from one on, adding those that are new.
func (d *dictionary) internAll(ids []uint32, v *vector.Vector, from int) {
	if v.Type.Kind() == format.KindText {
		d.internKeys(ids, v.Texts[from:])
		return
	}
	var buffers [batchLen]numberKey
	var keys [batchLen]string
	for i := range ids {
		if v.Type.Kind() == format.KindInt {
			keys[i] = buffers[i].set(v.Ints[from+i])
		} else {
			keys[i] = buffers[i].set(format.FloatCode(v.Floats[from+i]))
		}
	}
	d.internKeys(ids, keys[:])
}

// miss is a key that is not among the recent ones.
type miss struct {
	short    recentKey
	at, hash uint32
}

func (d *dictionary) internKeys(ids []uint32, keys []string) {
	misses, slots := make([]miss, 0, batchLen), make([]uint32, 0, batchLen)
	for i, key := range keys[:len(ids)] {
		short, found := d.recent.find(key)
		ids[i] = short.id
		if !found {
			hash := uint32(maphash.String(d.seed, key))
			misses, slots = append(misses, miss{short, uint32(i), hash}), append(slots, hash&uint32(len(d.slots)-1))
		}
	}
	simd.Prefetch(d.slots, slots)
	if len(d.slots) > cachedSlots {
		d.warmKeys(misses)
	}
	for _, m := range misses {
		ids[m.at] = d.intern(keys[m.at], m.hash)
		d.recent.remember(m.short, ids[m.at])
	}
}

// cachedSlots is the size of table up to which a dictionary's keys mostly stay in the cache.
const cachedSlots = 1 << 14

// warmKeys loads both ends of each key that is likely to be found. Comparing would wait for them one after another.
func (d *dictionary) warmKeys(misses []miss) {
	var ids [batchLen]uint32
	var keys [batchLen]string
	found := 0
	for _, m := range misses {
		slot := d.slots[m.hash&uint32(len(d.slots)-1)]
		ids[found] = max(uint32(slot), 1) - 1
		if uint32(slot>>32) == m.hash {
			found++
		}
	}
	for i, id := range ids[:found] {
		keys[i] = d.keys.at(id)
	}
	for _, key := range keys[:found] {
		if key != "" {
			d.warmed += key[0] + key[len(key)-1]
		}
	}
}

// intern returns the id of key, which it adds if it is new.
func (d *dictionary) intern(key string, hash uint32) uint32 {
	last := uint32(len(d.slots) - 1)
	for i := hash & last; ; i = (i + 1) & last {
		slot := d.slots[i]
		if slot == 0 {
			return d.add(key, hash, i)
		}
		if uint32(slot>>32) == hash && d.keys.at(uint32(slot)-1) == key {
			return uint32(slot) - 1
		}
	}
}

func (d *dictionary) add(key string, hash, slot uint32) uint32 {
	id := d.len()
	d.keys.append(key)
	if id == 0 || key < d.lows.key {
		d.lows.add(id, d.keys.at(id))
	}
	if id == 0 || key > d.highs.key {
		d.highs.add(id, d.keys.at(id))
	}
	atomic.StoreUint64(&d.slots[slot], uint64(hash)<<32|uint64(id+1))
	if 2*int(d.len()) > len(d.slots) {
		d.rehash(2 * len(d.slots))
	}
	return id
}

func (d *dictionary) rehash(size int) {
	slots, last := hashSlots(hashtab.Large[uint64](size)), uint32(size-1)
	for _, slot := range d.slots {
		if slot == 0 {
			continue
		}
		i := uint32(slot>>32) & last
		for slots[i] != 0 {
			i = (i + 1) & last
		}
		slots[i] = slot
	}
	d.slots = slots
	d.recent.fit(size)
	d.shared.Store(&slots)
}

func (d *dictionary) size() int {
	return d.keys.size() + 8*len(d.slots) + d.recent.size() + d.lows.ids.size() + d.highs.ids.size()
}

// records is a rising list of ids.
type records struct {
	ids   list[uint32]
	key   string // of the last id
	count atomic.Uint32
}

func (r *records) add(id uint32, key string) {
	r.ids.append(id)
	r.key = key
	r.count.Add(1)
}

// lastBelow returns the last id that is smaller than limit, which is not 0.
func (r *records) lastBelow(limit uint32) uint32 {
	count := int(r.count.Load())
	ids := r.ids.load()
	return *ids.at(uint32(sort.Search(count, func(i int) bool { return *ids.at(uint32(i)) >= limit }) - 1))
}

// dictionaryView is the first n entries of a dictionary.
type dictionaryView struct {
	typ   format.Type
	n     uint32
	keys  textsView
	seed  maphash.Seed
	slots hashSlots
}

// view leaves n for the caller to set.
func (d *dictionary) view(t format.Type) dictionaryView {
	return dictionaryView{typ: t, keys: d.keys.view(), seed: d.seed, slots: loaded(&d.shared)}
}

func (v *dictionaryView) Len() int     { return int(v.n) }
func (v *dictionaryView) Sorted() bool { return false }

func (v *dictionaryView) Fingerprint() segment.Fingerprint { return segment.Fingerprint{} }

func (v *dictionaryView) Find(value format.Value) (id uint32, found bool) {
	var buffer numberKey
	key := value.Text
	switch v.typ.Kind() {
	case format.KindInt:
		key = buffer.set(value.Int)
	case format.KindFloat:
		key = buffer.set(format.FloatCode(value.Float))
	}
	hash, last := uint32(maphash.String(v.seed, key)), uint32(len(v.slots)-1)
	for i := hash & last; ; i = (i + 1) & last {
		slot := atomic.LoadUint64(&v.slots[i])
		if slot == 0 {
			return 0, false
		}
		if id := uint32(slot) - 1; uint32(slot>>32) == hash && id < v.n && v.keys.at(id) == key {
			return id, true
		}
	}
}

func (v *dictionaryView) Read(ids []uint32, dst *vector.Vector) {
	dst.Resize(v.typ, len(ids))
	switch v.typ.Kind() {
	case format.KindInt:
		for i, id := range ids {
			dst.Ints[i] = keyCode(v.keys.at(id))
		}
	case format.KindFloat:
		for i, id := range ids {
			dst.Floats[i] = format.FloatFromCode(keyCode(v.keys.at(id)))
		}
	default:
		for i, id := range ids {
			dst.Texts[i] = v.keys.at(id)
		}
	}
}

func (v *dictionaryView) value(id uint32) format.Value {
	if v.typ.Kind() == format.KindText {
		return format.Value{Type: v.typ, Text: v.keys.at(id)}
	}
	return codeValue(v.typ, keyCode(v.keys.at(id)))
}

type numberKey [8]byte

// set returns the key of a code. It lasts until the next call.
func (k *numberKey) set(code int64) string {
	binary.BigEndian.PutUint64(k[:], uint64(code)^1<<63)
	return vector.UnsafeText(k[:])
}

func keyCode(key string) int64 {
	return int64(binary.BigEndian.Uint64(vector.UnsafeBytes(key)) ^ 1<<63)
}

func codeValue(t format.Type, code int64) format.Value {
	if t.Kind() == format.KindFloat {
		return format.Value{Type: t, Float: format.FloatFromCode(code)}
	}
	return format.Value{Type: t, Int: code}
}
