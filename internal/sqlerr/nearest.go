package sqlerr

import "strings"

// Suggest adds a hint that names the candidate nearest to a misspelt name, if one is near:
// within one slip for about every four letters, and at most three.
func (e *Error) Suggest(name string, candidates []string) *Error {
	typed := []rune(strings.ToLower(name))
	best, bestDistance := "", min((len(typed)+1)/4, 3)+1
	for _, candidate := range candidates {
		d := editDistance(typed, []rune(strings.ToLower(candidate)))
		if candidate != name && (d < bestDistance || d == bestDistance && best != "" && candidate < best) {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return e
	}
	return e.WithHint("Perhaps you meant %q.", best)
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, above, row = above, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(above[j], row[j-1], above[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = min(row[j], above[j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
