// Package startree pre-aggregates rows by a list of dimensions, with a tree that picks the few records that a
// query needs. Where the records are kept is up to the caller.
package startree

import (
	"slices"
	"unsafe"

	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
)

// Node is a node of a tree, laid out as in the file. The children of a node at depth d split on dimension d.
type Node struct {
	ID       uint32 // of the parent's dimension; 0 in the root and in a star child
	From, To uint32 // the records that together hold the node's rows
	Total    uint32 // one record that holds them all
	// A node has so many Children with an ID each, from FirstChild on. If Star is 1, one for all ids follows them.
	FirstChild, Children, Star uint32
}

const nodeSize = int(unsafe.Sizeof(Node{}))

// Nodes is a tree in breadth-first order.
type Nodes []Node

// AppendTo appends the count and the nodes.
func (nodes Nodes) AppendTo(out *record.Builder) {
	out.Align(4)
	out.U32(len(nodes))
	*out = append(*out, unsafe.Slice((*byte)(unsafe.Pointer(&nodes[0])), len(nodes)*nodeSize)...)
}

// ReadNodes views what AppendTo wrote, having checked that it is a tree over so many records, and over
// dimensions with dictionaries of these sizes.
func ReadNodes(r *record.Reader, records int, dictionaries []int) Nodes {
	r.At += -r.At & 3
	count := r.U32("nodes", 1, r.Section.Len()/nodeSize)
	nodes := Nodes(unsafe.Slice((*Node)(unsafe.Pointer(&r.Section.Bytes(r.At, count*nodeSize)[0])), count))
	depth, levelEnd, next := 0, 1, 1
	for i, node := range nodes {
		if i == levelEnd {
			depth, levelEnd = depth+1, next
		}
		sound := i < next && node.From < node.To && int(node.To) <= records && int(node.Total) < records &&
			(depth == 0 || int(node.ID) < dictionaries[depth-1])
		if node.Children > 0 {
			sound = sound && depth < len(dictionaries) && int(node.FirstChild) == next && node.Star <= 1
			next += int(node.Children) + int(node.Star)
		}
		if !sound || next > count {
			r.Section.Fail(r.At+i*nodeSize, "node %d cannot be %+v", i, node)
		}
		if r.Section.Explained() {
			r.Section.Explain(r.At+i*nodeSize, nodeSize, "node %d: %+v", i, node)
		}
	}
	return nodes
}

// AppendRecords appends, ascending, records that together cover once each row that uses accept.
func (nodes Nodes) AppendRecords(dst []uint32, uses []segment.DimensionUse) []uint32 {
	for len(uses) > 0 && !uses[len(uses)-1].Grouped && uses[len(uses)-1].Accept == nil {
		uses = uses[:len(uses)-1]
	}
	start := len(dst)
	dst = nodes.walk(dst, &nodes[0], uses)
	slices.Sort(dst[start:])
	return dst
}

// walk takes the uses of the dimensions from the node's own to the last that is used.
func (nodes Nodes) walk(dst []uint32, node *Node, uses []segment.DimensionUse) []uint32 {
	switch {
	case len(uses) == 0:
		return append(dst, node.Total)
	case node.Children == 0:
		for record := node.From; record < node.To; record++ {
			dst = append(dst, record)
		}
		return dst
	case node.Star != 0 && !uses[0].Grouped && uses[0].Accept == nil:
		return nodes.walk(dst, &nodes[node.FirstChild+node.Children], uses[1:])
	}
	for i := range node.Children {
		if child := &nodes[node.FirstChild+i]; uses[0].Accept == nil || uses[0].Accept(child.ID) {
			dst = nodes.walk(dst, child, uses[1:])
		}
	}
	return dst
}
