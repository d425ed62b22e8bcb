// Package treap keeps many ordered sets of small integer ids in one flat array.
//
// The caller holds each set's root and whatever the ids stand for, and supplies the order.
// An id is in at most one set. A Forest holds no pointers and belongs to one goroutine.
package treap

// None is the root of an empty set, and the answer when there is no such id.
const None = ^uint32(0)

// Forest is the links of all the sets. The zero value is ready for use.
type Forest struct{ nodes []node }

type node struct {
	child  [2]uint32
	parent uint32
	size   uint32
}

const left, right = 0, 1

// Size returns the bytes of memory in use.
func (f *Forest) Size() int { return 16 * cap(f.nodes) }

// Len returns the number of ids in a set.
func (f *Forest) Len(root uint32) int {
	if root == None {
		return 0
	}
	return int(f.nodes[root].size)
}

// Insert adds id after every member for which precedes is true, and before the rest.
func (f *Forest) Insert(root *uint32, id uint32, precedes func(member uint32) bool) {
	if int(id) >= len(f.nodes) {
		f.nodes = append(f.nodes, make([]node, int(id)+1)...)
	}
	parent, link := None, root
	for *link != None {
		parent = *link
		f.nodes[parent].size++
		link = &f.nodes[parent].child[left]
		if precedes(parent) {
			link = &f.nodes[parent].child[right]
		}
	}
	*link = id
	f.nodes[id] = node{child: [2]uint32{None, None}, parent: parent, size: 1}
	for f.nodes[id].parent != None && priority(id) > priority(f.nodes[id].parent) {
		f.rotateUp(root, id)
	}
}

// Remove takes a member out of its set.
func (f *Forest) Remove(root *uint32, id uint32) {
	n := &f.nodes[id]
	for n.child[left] != None || n.child[right] != None {
		heir := n.child[left]
		if heir == None || n.child[right] != None && priority(n.child[right]) > priority(heir) {
			heir = n.child[right]
		}
		f.rotateUp(root, heir)
	}
	*f.link(root, id) = None
	for above := n.parent; above != None; above = f.nodes[above].parent {
		f.nodes[above].size--
	}
}

// Last returns the last member for which precedes is true, or None.
// It must be true of some first part of the set, and false of the rest.
func (f *Forest) Last(root uint32, precedes func(member uint32) bool) uint32 {
	last := None
	for root != None {
		if precedes(root) {
			last, root = root, f.nodes[root].child[right]
		} else {
			root = f.nodes[root].child[left]
		}
	}
	return last
}

// At returns the member that has rank others before it, or None.
func (f *Forest) At(root uint32, rank int) uint32 {
	for root != None {
		switch before := f.Len(f.nodes[root].child[left]); {
		case rank == before:
			return root
		case rank < before:
			root = f.nodes[root].child[left]
		default:
			root, rank = f.nodes[root].child[right], rank-before-1
		}
	}
	return None
}

// Rank returns the number of members before id.
func (f *Forest) Rank(id uint32) int {
	rank := f.Len(f.nodes[id].child[left])
	for parent := f.nodes[id].parent; parent != None; id, parent = parent, f.nodes[parent].parent {
		if f.nodes[parent].child[right] == id {
			rank += f.Len(f.nodes[parent].child[left]) + 1
		}
	}
	return rank
}

// Next returns the member after id, or None.
func (f *Forest) Next(id uint32) uint32 { return f.neighbour(id, right) }

// Previous returns the member before id, or None.
func (f *Forest) Previous(id uint32) uint32 { return f.neighbour(id, left) }

func (f *Forest) neighbour(id uint32, side int) uint32 {
	if below := f.nodes[id].child[side]; below != None {
		for f.nodes[below].child[1-side] != None {
			below = f.nodes[below].child[1-side]
		}
		return below
	}
	parent := f.nodes[id].parent
	for parent != None && f.nodes[parent].child[side] == id {
		id, parent = parent, f.nodes[parent].parent
	}
	return parent
}

// link returns the field that refers to id.
func (f *Forest) link(root *uint32, id uint32) *uint32 {
	parent := f.nodes[id].parent
	switch {
	case parent == None:
		return root
	case f.nodes[parent].child[left] == id:
		return &f.nodes[parent].child[left]
	}
	return &f.nodes[parent].child[right]
}

// rotateUp swaps id with its parent, keeping the order.
func (f *Forest) rotateUp(root *uint32, id uint32) {
	n := &f.nodes[id]
	parentID := n.parent
	parent := &f.nodes[parentID]
	side := left
	if parent.child[right] == id {
		side = right
	}
	*f.link(root, parentID) = id
	inner := n.child[1-side]
	if inner != None {
		f.nodes[inner].parent = parentID
	}
	parent.child[side], n.child[1-side] = inner, parentID
	n.parent, parent.parent = parent.parent, id
	n.size = parent.size
	parent.size = uint32(f.Len(parent.child[left]) + f.Len(parent.child[right]) + 1)
}

// priority scrambles an id, which balances the trees as random numbers would, but repeatably.
func priority(id uint32) uint32 {
	id = (id ^ id>>16) * 0x7feb352d
	id = (id ^ id>>15) * 0x846ca68b
	return id ^ id>>16
}
