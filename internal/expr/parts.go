package expr

// Lift takes out of e, which reads several inputs, the largest parts that read only one for which wanted is true. It
// returns them, and an expression that reads their values as the inputs from firstSlot on. A part has the same value
// by itself as it has within e, and never fails, so the caller may compute it once for each value of its input.
func (e *Expr) Lift(firstSlot int, wanted func(slot int) bool) (rest *Expr, parts []*Expr) {
	l := lifter{firstSlot: firstSlot, wanted: wanted}
	rest, _ = l.lift(e)
	return rest, l.parts
}

// maxLifted bounds the parts, each of which takes memory of its own.
const maxLifted = 32

// What lift gives in the place of a slot.
const (
	noSlot = -1 - iota
	severalSlots
)

type lifter struct {
	firstSlot int
	wanted    func(slot int) bool
	parts     []*Expr
}

// lift returns e without its parts, and the input that it reads.
func (l *lifter) lift(e *Expr) (rest *Expr, slot int) {
	if e.form == input {
		return e, e.slot
	}
	operands, slots := make([]*Expr, len(e.operands)), make([]int, len(e.operands))
	slot = noSlot
	for i, operand := range e.operands {
		operands[i], slots[i] = l.lift(operand)
		if slot == noSlot {
			slot = slots[i]
		} else if slots[i] != noSlot && slots[i] != slot {
			slot = severalSlots
		}
	}
	if slot != severalSlots {
		return e, slot
	}
	for i, part := range operands {
		alone := part.form == computed && part.keepsNulls && !part.Multi && !part.fallible && part.failure == nil
		if alone && slots[i] >= 0 && len(l.parts) < maxLifted && l.wanted(slots[i]) {
			operands[i] = Input(l.firstSlot+len(l.parts), part.Type, false)
			l.parts = append(l.parts, part)
		}
	}
	rest = new(*e)
	rest.operands = operands
	return rest, slot
}
