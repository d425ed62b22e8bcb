package storage

import (
	"cmp"
	"iter"
	"math/rand/v2"
)

// tree is an immutable sorted map. A change copies the path to one node and shares the rest,
// so keeping an old version costs nothing. The zero value is empty.
//
// It is a treap: a search tree by key and a heap by random priority, which keeps it shallow.
type tree[K cmp.Ordered, V any] struct{ root *node[K, V] }

type node[K cmp.Ordered, V any] struct {
	key         K
	value       V
	left, right *node[K, V]
	priority    uint32
}

// get returns the key's value, or the zero value.
func (t tree[K, V]) get(key K) (value V) {
	for n := t.root; n != nil; {
		switch {
		case key == n.key:
			return n.value
		case key < n.key:
			n = n.left
		default:
			n = n.right
		}
	}
	return value
}

func (t tree[K, V]) isEmpty() bool { return t.root == nil }

func (t tree[K, V]) with(key K, value V) tree[K, V] { return tree[K, V]{t.root.with(key, value)} }

func (t tree[K, V]) without(key K) tree[K, V] { return tree[K, V]{t.root.without(key)} }

// from yields the entries whose key is at least first, in order.
func (t tree[K, V]) from(first K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { t.root.walk(first, yield) }
}

// all yields every entry in order. No key here is below its type's zero value.
func (t tree[K, V]) all() iter.Seq2[K, V] {
	var least K
	return t.from(least)
}

// with returns a node that nothing else refers to yet, which is why its caller may rotate it in place.
func (n *node[K, V]) with(key K, value V) *node[K, V] {
	if n == nil {
		return &node[K, V]{key: key, value: value, priority: rand.Uint32()}
	}
	top := new(*n)
	switch {
	case key == n.key:
		top.value = value
	case key < n.key:
		child := n.left.with(key, value)
		if child.priority > top.priority {
			top.left, child.right = child.right, top
			return child
		}
		top.left = child
	default:
		child := n.right.with(key, value)
		if child.priority > top.priority {
			top.right, child.left = child.left, top
			return child
		}
		top.right = child
	}
	return top
}

func (n *node[K, V]) without(key K) *node[K, V] {
	if n == nil {
		return nil
	}
	if key == n.key {
		return join(n.left, n.right)
	}
	top := new(*n)
	if key < n.key {
		top.left = n.left.without(key)
	} else {
		top.right = n.right.without(key)
	}
	return top
}

// join returns the union of two trees, where every key of low is below every key of high.
func join[K cmp.Ordered, V any](low, high *node[K, V]) *node[K, V] {
	if low == nil || high == nil {
		return cmp.Or(low, high)
	}
	if low.priority > high.priority {
		top := new(*low)
		top.right = join(low.right, high)
		return top
	}
	top := new(*high)
	top.left = join(low, high.left)
	return top
}

func (n *node[K, V]) walk(first K, yield func(K, V) bool) bool {
	if n == nil {
		return true
	}
	if n.key >= first && (!n.left.walk(first, yield) || !yield(n.key, n.value)) {
		return false
	}
	return n.right.walk(first, yield)
}
