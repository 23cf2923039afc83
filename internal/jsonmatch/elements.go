package jsonmatch

import (
	"errors"
	"slices"
)

// maxTiedArrays is how many arrays, none inside another, may be walked one within the other.
const maxTiedArrays = 2

var errTooManyArrays = errors.New("conditions joined by AND tie together the elements of more than two separate arrays")

// scope says which arrays the enclosing sameElement nodes stand in. Slot i of Scratch.bound holds a value at path i.
type scope struct {
	bound []path
	from  int // slots before this one belong to conditions outside a negation
}

func isPrefix(prefix, p path) bool {
	return len(prefix) <= len(p) && slices.Equal(prefix, p[:len(prefix)])
}

// locate finds the closest bound value that p passes through.
func (s scope) locate(p path) place {
	found := place{path: p}
	for slot := s.from; slot < len(s.bound); slot++ {
		if len(s.bound[slot]) > found.skip && isPrefix(s.bound[slot], p) {
			found.slot, found.skip = slot, len(s.bound[slot])
		}
	}
	return found
}

// arrays returns, for each condition under n, its path up to the first [*] that is not bound.
func (s scope) arrays(n node) (paths []path) {
	switch n := n.(type) {
	case *condition:
		skip := s.locate(n.path).skip
		if i := slices.Index(n.path[skip:], intoEach); i >= 0 {
			paths = append(paths, n.path[:skip+i+1])
		}
	case *junction:
		for _, part := range n.parts {
			paths = append(paths, s.arrays(part)...)
		}
	}
	return paths
}

// tie makes the conditions that AND joins on one array apply to the same element, and tells each where it starts.
func (s scope) tie(n node) (_ node, err error) {
	switch n := n.(type) {
	case *condition:
		n.place = s.locate(n.path)
	case *negation:
		n.operand, err = scope{s.bound, len(s.bound)}.tie(n.operand)
	case *junction:
		if n.all {
			return s.tieAll(n.parts)
		}
		for i := 0; i < len(n.parts) && err == nil; i++ {
			n.parts[i], err = s.tie(n.parts[i])
		}
	}
	return n, err
}

// tieAll gives a loop of its own to each set of parts that share arrays, so that unrelated arrays do not multiply.
func (s scope) tieAll(parts []node) (node, error) {
	all := &junction{all: true}
	for len(parts) > 0 {
		related, array, others := s.related(parts)
		tied, err := s.tieRelated(related, array)
		if err != nil {
			return nil, err
		}
		all.parts, parts = append(all.parts, tied), others
	}
	return all, nil
}

func (s scope) tieRelated(parts []node, array path) (node, error) {
	if len(parts) == 1 {
		return s.tie(parts[0])
	}
	inner := scope{append(slices.Clip(s.bound), array), s.from}
	if inner.separateArrays() > maxTiedArrays {
		return nil, errTooManyArrays
	}
	body, err := inner.tieAll(parts)
	return &sameElement{s.locate(array), body}, err
}

// related splits off the parts that shared arrays connect with the first, and returns one of those arrays.
func (s scope) related(parts []node) (related []node, array path, others []node) {
	related, others = parts[:1:1], slices.Clone(parts[1:])
	for i := 0; i < len(related); i++ {
		for _, candidate := range s.arrays(related[i]) {
			others = slices.DeleteFunc(others, func(other node) bool {
				shares := slices.ContainsFunc(s.arrays(other), func(p path) bool { return slices.Equal(p, candidate) })
				if shares {
					related, array = append(related, other), candidate
				}
				return shares
			})
		}
	}
	return related, array, others
}

// separateArrays counts the bound arrays that have no other bound inside them.
func (s scope) separateArrays() (n int) {
	for i := 1; i < len(s.bound); i++ {
		if !slices.ContainsFunc(s.bound[i+1:], func(p path) bool { return len(p) > len(s.bound[i]) && isPrefix(s.bound[i], p) }) {
			n++
		}
	}
	return n
}
