package postgres

import (
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
)

// net sums the weights of whole rows. The sum does not depend on the order of the changes to a key, which only the sink knows to be one.
type net struct {
	types   []vector.Type
	rows    *vector.KeyTable
	weights []int64 // By id. A row whose weight comes to zero is forgotten.
}

func newNet(fields []vector.Field) *net {
	types := vector.TypesOf(fields)
	return &net{types: types, rows: vector.NewRowTable(types)}
}

func (n *net) add(batch *vector.Batch) {
	ids, _ := n.rows.Insert(batch.Columns, vector.Hash(batch.Columns, batch.Rows))
	n.weights = vector.Grow(n.weights, n.rows.Limit())
	for row, id := range ids {
		n.weights[id] += int64(batch.Weight(row))
	}
	var cancelled []uint32
	for _, id := range ids {
		if n.weights[id] == 0 {
			cancelled = append(cancelled, id)
		}
	}
	slices.Sort(cancelled)
	n.rows.Delete(slices.Compact(cancelled))
}

// take empties the net. It returns the rows that were added, and those that were withdrawn and whose key none of them has.
func (n *net) take(key []int) (added, removed *vector.Batch, err error) {
	var gained, lost []uint32
	isRepeated := false
	for _, id := range n.rows.IDs() {
		if n.weights[id] > 0 {
			gained, isRepeated = append(gained, id), isRepeated || n.weights[id] > 1
		} else {
			lost = append(lost, id)
		}
	}
	added, removed = n.rows.Keys().Take(gained), n.rows.Keys().Take(lost)
	n.rows, n.weights = vector.NewRowTable(n.types), nil

	addedKeys, removedKeys := added.Select(key), removed.Select(key)
	kept := vector.NewKeyTable(addedKeys.Types())
	if kept.Insert(addedKeys.Columns, vector.Hash(addedKeys.Columns, added.Rows)); isRepeated || kept.Len() < added.Rows {
		return nil, nil, connector.Errorf(uniqueViolation, "the query's result has two rows with one key").
			WithHint("The key must tell its rows apart, as the columns of its GROUP BY do.")
	}
	successors := kept.Find(removedKeys.Columns, vector.Hash(removedKeys.Columns, removed.Rows))
	return added, removed.Filter(slices.DeleteFunc(vector.Sequence(0, removed.Rows), func(row uint32) bool { return successors[row] != vector.NoRow })), nil
}
