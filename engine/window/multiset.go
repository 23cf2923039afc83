package window

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"unsafe"
)

// element is a value as it sorts: a number's code, or a text.
type element struct {
	code int64
	text string
}

// multiset counts the values of a frame in a treap: a search tree that random priorities keep shallow. Each node sums
// up its subtree, so every question about the values takes logarithmic time.
type multiset struct {
	nodes []node // the first stands for no node
	root  int32
	free  []int32
	// weigh, if it is set, gives the total of one value.
	weigh     func(element) total
	textBytes int
}

type node struct {
	element
	children [2]int32
	priority uint32
	count    int64
	// These are about the subtree: its values with their repeats, the highest count, and the total of the values without.
	size, highest int64
	distinct      total
}

func (m *multiset) reset() {
	m.nodes, m.root, m.free, m.textBytes = append(m.nodes[:0], node{}), 0, m.free[:0], 0
}

func (m *multiset) bytes() int {
	return int(unsafe.Sizeof(node{}))*cap(m.nodes) + 4*cap(m.free) + m.textBytes
}

func (m *multiset) top() *node { return &m.nodes[m.root] }

// add changes the count of a value by 1 or -1.
func (m *multiset) add(e element, change int64) { m.root = m.addBelow(m.root, e, change) }

// addBelow returns the new root of a subtree.
func (m *multiset) addBelow(at int32, e element, change int64) int32 {
	if at == 0 {
		return m.newNode(e)
	}
	n := &m.nodes[at]
	order := cmp.Compare(e.code, n.code)
	if order == 0 && e.text != n.text {
		order = strings.Compare(e.text, n.text)
	}
	if order == 0 {
		n.count += change
		if n.count > 0 {
			return m.update(at)
		}
		m.free, m.textBytes, n.text = append(m.free, at), m.textBytes-len(n.text), ""
		return m.join(n.children[0], n.children[1])
	}
	side := max(order, 0)
	child := m.addBelow(n.children[side], e, change)
	n, below := &m.nodes[at], &m.nodes[child] // The nodes may have moved.
	if below.priority <= n.priority {
		n.children[side] = child
		return m.update(at)
	}
	n.children[side] = below.children[1-side]
	below.children[1-side] = m.update(at)
	return m.update(child)
}

func (m *multiset) newNode(e element) int32 {
	if len(m.free) == 0 {
		m.free, m.nodes = append(m.free, int32(len(m.nodes))), append(m.nodes, node{})
	}
	at := m.free[len(m.free)-1]
	m.free, m.textBytes = m.free[:len(m.free)-1], m.textBytes+len(e.text)
	m.nodes[at] = node{element: element{e.code, strings.Clone(e.text)}, priority: rand.Uint32(), count: 1}
	return m.update(at)
}

// join makes one tree of two, given that all the values of the first come before those of the second.
func (m *multiset) join(left, right int32) int32 {
	l, r := &m.nodes[left], &m.nodes[right]
	switch {
	case left == 0 || right == 0:
		return left + right
	case l.priority > r.priority:
		l.children[1] = m.join(l.children[1], right)
		return m.update(left)
	}
	r.children[0] = m.join(left, r.children[0])
	return m.update(right)
}

// update sums up a node's subtree anew, and returns the node.
func (m *multiset) update(at int32) int32 {
	n := &m.nodes[at]
	left, right := &m.nodes[n.children[0]], &m.nodes[n.children[1]]
	n.size, n.highest = left.size+n.count+right.size, max(left.highest, n.count, right.highest)
	n.distinct.count = left.distinct.count + 1 + right.distinct.count
	if m.weigh != nil {
		n.distinct = addingInts.combine(addingInts.combine(left.distinct, m.weigh(n.element)), right.distinct)
	}
	return at
}

// nth returns the value that has so many before it, counting repeats. There must be one.
func (m *multiset) nth(before int64) element {
	for n := m.top(); ; {
		left := &m.nodes[n.children[0]]
		switch {
		case before < left.size:
			n = left
		case before < left.size+n.count:
			return n.element
		default:
			before, n = before-left.size-n.count, &m.nodes[n.children[1]]
		}
	}
}

// commonest returns, of the values with the highest count, the least for side 0 and the greatest for side 1.
func (m *multiset) commonest(side int) element {
	for n, highest := m.top(), m.top().highest; ; {
		switch {
		case m.nodes[n.children[side]].highest == highest:
			n = &m.nodes[n.children[side]]
		case n.count == highest:
			return n.element
		default:
			n = &m.nodes[n.children[1-side]]
		}
	}
}
