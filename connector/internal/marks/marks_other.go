//go:build !amd64 || purego

package marks

// findGroups marks a text of one or more whole groups.
func findGroups(found, text []byte, a, b byte) (ascii bool) { return findPortably(found, text, a, b) }
