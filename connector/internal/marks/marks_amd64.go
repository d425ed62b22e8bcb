//go:build !purego

package marks

import "golang.org/x/sys/cpu"

// findGroups marks a text of one or more whole groups.
func findGroups(found, text []byte, a, b byte) (ascii bool) {
	if cpu.X86.HasAVX2 {
		return findAVX2(&found[0], &text[0], len(text)/groupSize, a, b)
	}
	return findPortably(found, text, a, b)
}

//go:noescape
func findAVX2(found, text *byte, groups int, a, b byte) (ascii bool)
