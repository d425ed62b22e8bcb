package storage

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestEveryVersionOfATreeMatchesAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		trees, models := []tree[int, int]{{}}, []map[int]int{{}}
		for i, key := range rapid.SliceOfN(rapid.IntRange(0, 30), 40, 80).Draw(t, "keys") {
			next, model := trees[i].with(key, i+1), maps.Clone(models[i])
			if model[key] = i + 1; i%3 == 0 {
				next = trees[i].without(key)
				delete(model, key)
			}
			trees, models = append(trees, next), append(models, model)
		}
		first := rapid.IntRange(0, 10).Draw(t, "first")
		for i, version := range trees {
			var keys []int
			for key, value := range version.from(first) {
				expect(t, "value", value, models[i][key])
				keys = append(keys, key)
			}
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(models[i])), func(key int) bool { return key < first })
			expectAll(t, "keys", keys, want)
			expect(t, "get", version.get(first), models[i][first])
		}
	})
}
