package aggregate

import "github.com/flowsql/flowsql/vector"

// heaps keeps each group's first row by a ranking, over retractions.
//
// A group's distinct rows form a pairing heap, linked by the ids of their entries in the bag.
// Adding one takes constant time, and removing any one takes O(log n), amortized.
type heaps struct {
	*bag
	ranking
	roots   []uint32        // By group.
	nodes   []heapNode      // By entry.
	compare vector.Comparer // Of entries; renewed whenever the bag has changed.
}

type heapNode struct {
	child, sibling uint32
	left           uint32 // The sibling before this one, or else the parent.
}

func newHeaps(types []vector.Type, r ranking) *heaps {
	h := &heaps{bag: newBag(rowCounts, types), ranking: r}
	h.watch = h.update
	return h
}

func (h *heaps) Grow(n int) {
	h.bag.Grow(n)
	h.roots = growLinks(h.roots, n)
}

func (h *heaps) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	groups, args, weights = dropNulls(len(args), groups, args, weights)
	return put(h.bag, groups, args, weights)
}

func (h *heaps) Result(groups []uint32) (*vector.Vector, error) {
	return h.rows().Columns[0].TakeOrNull(vector.Gather(h.roots, groups)), nil
}

func (h *heaps) Reset(groups []uint32) {
	h.bag.Reset(groups)
	for _, group := range groups {
		h.roots[group] = vector.NoRow
	}
}

func (h *heaps) Size() int { return h.bag.Size() + sizeOf(h.roots) + sizeOf(h.nodes) }

func (h *heaps) update(groups, entries []uint32, changes []int8) error {
	rows := h.rows()
	h.nodes, h.compare = vector.Grow(h.nodes, rows.Rows), h.comparer(rows.Columns, rows.Columns)
	for i, entry := range entries {
		root := &h.roots[groups[i]]
		if changes[i] > 0 {
			h.nodes[entry].child = vector.NoRow
			*root = h.meld(*root, entry)
		} else {
			*root = h.remove(*root, entry)
		}
	}
	return nil
}

// meld joins two heaps and returns the new root. A root's sibling and left mean nothing.
func (h *heaps) meld(a, b uint32) uint32 {
	if a == vector.NoRow || b == vector.NoRow {
		return min(a, b)
	}
	if h.compare(int(b), int(a)) < 0 {
		a, b = b, a
	}
	eldest := h.nodes[a].child
	if eldest != vector.NoRow {
		h.nodes[eldest].left = b
	}
	h.nodes[a].child, h.nodes[b].sibling, h.nodes[b].left = b, eldest, a
	return a
}

func (h *heaps) remove(root, entry uint32) uint32 {
	node := h.nodes[entry]
	if entry == root {
		return h.meldSiblings(node.child)
	}
	if left := &h.nodes[node.left]; left.child == entry {
		left.child = node.sibling
	} else {
		left.sibling = node.sibling
	}
	if node.sibling != vector.NoRow {
		h.nodes[node.sibling].left = node.left
	}
	return h.meld(root, h.meldSiblings(node.child))
}

// meldSiblings joins neighbours in pairs, and then the pairs from last to first.
func (h *heaps) meldSiblings(first uint32) uint32 {
	pairs := vector.NoRow
	for first != vector.NoRow {
		second, rest := h.nodes[first].sibling, vector.NoRow
		if second != vector.NoRow {
			rest = h.nodes[second].sibling
		}
		pair := h.meld(first, second)
		h.nodes[pair].sibling, pairs, first = pairs, pair, rest
	}
	root := vector.NoRow
	for pairs != vector.NoRow {
		pair := pairs
		pairs = h.nodes[pair].sibling
		root = h.meld(root, pair)
	}
	return root
}
