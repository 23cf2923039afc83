package decode

// redirects lets fields fill slots that have other names, as those of renamed columns do.
type redirects struct {
	feeds  map[string]feed // by field
	fields map[int]string  // by slot
}

type feed struct {
	slot  int
	exact bool // the field outranks the one with the slot's name
}

// Redirect has a field fill a slot, and no other. A field with the slot's own name still fills it, where the record
// lacks the first or, unless first is set, in its place. Like Want, it comes before a decoder is made.
func (r *Record) Redirect(field string, slot int, first bool) {
	r.Alias(field, slot)
	r.feeds[field], r.fields[slot] = feed{slot, first}, field
	key := Fold(field)
	if key != "" && r.folded[key] != Unwanted {
		r.folded[key] = slot
	}
}

// Alias has a field fill a slot that no other has filled, unless the field has a slot already.
func (r *Record) Alias(field string, slot int) {
	if r.feeds == nil {
		r.feeds, r.fields = map[string]feed{}, map[int]string{}
	}
	_, named := r.slots[field]
	_, redirected := r.feeds[field]
	if !named && !redirected {
		r.feeds[field] = feed{slot: slot}
	}
}

// Field returns the name of the field that a slot stands for in a source.
func (r *Record) Field(slot int) string {
	field, redirected := r.fields[slot]
	if redirected {
		return field
	}
	return r.Names[slot]
}

// Fields returns Field of each slot.
func (r *Record) Fields() []string {
	fields := make([]string, len(r.Names))
	for slot := range fields {
		fields[slot] = r.Field(slot)
	}
	return fields
}

// WantField is Want for the name of a source's field, where Want takes that of a slot.
func (r *Record) WantField(field string) int {
	fed, redirected := r.feeds[field]
	if redirected {
		return fed.slot
	}
	return r.Want(field)
}
