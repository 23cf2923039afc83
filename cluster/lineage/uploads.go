package lineage

import (
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Superseded reports whether a replacement that has ended, either way, hides a segment for good.
func Superseded(t *meta.Table, name string) bool {
	return t.Hidden(name) && slices.ContainsFunc(t.Lineages(), func(l *meta.Lineage) bool {
		return l.State != meta.Replacing && slices.Contains(l.Hidden(), name)
	})
}

// BeingReplaced returns the names of the segments that unfinished replacements are to hide.
func BeingReplaced(t *meta.Table) map[string]bool {
	var names []string
	for _, l := range t.Lineages() {
		if l.State == meta.Replacing {
			names = append(names, l.From...)
		}
	}
	return meta.NameSet(names)
}

// checkUpload refuses names under which an upload would be hidden, now or when a replacement ends.
func checkUpload(t *meta.Table, names []string) error {
	for _, name := range names {
		if Superseded(t, name) {
			return refusal.Conflict.Errorf("segment %s was replaced or reverted, and would stay hidden: give it another name", name)
		}
		for _, l := range t.Lineages() {
			if l.State == meta.Replacing && slices.Contains(l.From, name) {
				return refusal.Conflict.Errorf("segment %s is being replaced, so this upload would be lost: end or revert replacement %s first",
					name, l.ID)
			}
		}
	}
	return nil
}

// CheckRestore refuses to bring back a deleted segment whose name a replacement has taken for a new one.
func CheckRestore(t *meta.Table, name string) error {
	for _, l := range t.Lineages() {
		if l.State != meta.Replaced && slices.Contains(l.To, name) {
			return refusal.Conflict.Errorf("replacement %s, which is %s, would hide segment %s", l.ID, l.State, name)
		}
	}
	return nil
}

// Join checks the names of uploaded segments, and adds them to the replacement with the given id, if any.
// It returns those that the replacement did not name yet.
func Join(t *meta.Table, id string, names []string, change *meta.TableChange) (joined []string, err error) {
	if err := checkUpload(t, names); err != nil || id == "" {
		return nil, err
	}
	l, err := lineageIn(t, id, meta.Replacing)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		switch {
		case slices.Contains(l.To, name):
		case t.Segment(name) != nil || t.Hidden(name):
			return nil, refusal.Conflict.Errorf("table %s has a segment %s already, so a replacement cannot bring one", t.Name(), name)
		default:
			joined = append(joined, name)
		}
	}
	change.Lineages[id] = new(*l)
	change.Lineages[id].To = slices.Concat(l.To, joined)
	return joined, nil
}

// Leave undoes Join for an upload that has failed, so that the replacement can still end. It spares the names that
// another upload has filled since.
func Leave(t *meta.Table, id string, joined []string, change *meta.TableChange) {
	l := t.Lineage(id)
	if l == nil || l.State != meta.Replacing || len(joined) == 0 {
		return
	}
	change.Lineages[id] = new(*l)
	change.Lineages[id].To = slices.DeleteFunc(slices.Clone(l.To), func(name string) bool {
		_, withdrawn := change.Segments[name]
		return slices.Contains(joined, name) && (withdrawn || t.Segment(name) == nil)
	})
}
