package output

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const (
	tabStop  = 8
	ellipsis = "…"
)

// width returns the columns that a line without control characters takes on a terminal.
func width(line string) int {
	for i := range len(line) {
		if line[i] >= utf8.RuneSelf {
			return uniseg.StringWidth(line)
		}
	}
	return len(line)
}

// visible expands tabs and spells out the other control characters but the newline, so that data can't drive the terminal.
func visible(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	var shown strings.Builder
	lastStop := 0 // The offset in shown of the last place known to be on a tab stop.
	for _, c := range text {
		switch {
		case c == '\n':
			shown.WriteByte('\n')
			lastStop = shown.Len()
		case c == '\t':
			shown.WriteString(strings.Repeat(" ", tabStop-width(shown.String()[lastStop:])%tabStop))
			lastStop = shown.Len()
		case c == '\r':
			shown.WriteString(`\r`)
		case unicode.IsControl(c):
			fmt.Fprintf(&shown, `\x%02X`, c)
		default:
			shown.WriteRune(c)
		}
	}
	return shown.String()
}

// unreordered spells out the characters that would have a terminal reverse the rest of a line.
func unreordered(text string) string {
	isOverride := func(c rune) bool { return '\u202a' <= c && c <= '\u202e' || '\u2066' <= c && c <= '\u2069' }
	if !strings.ContainsFunc(text, isOverride) {
		return text
	}
	var shown strings.Builder
	for _, c := range text {
		if isOverride(c) {
			fmt.Fprintf(&shown, `\u%04X`, c)
		} else {
			shown.WriteRune(c)
		}
	}
	return shown.String()
}

// inert returns lines that can't drive a terminal.
func inert(text string) string { return unreordered(visible(text)) }

func oneLine(text string) string { return strings.ReplaceAll(text, "\n", `\n`) }

// Harmless returns text as one line that can't drive a terminal.
func Harmless(text string) string { return oneLine(inert(text)) }

// Columns lays out single lines side by side within a width, to be read downwards.
func Columns(items []string, room int) string {
	const spacing = 2
	widest := 0
	for _, item := range items {
		widest = max(widest, width(item)+spacing)
	}
	across := max(room/max(widest, 1), 1)
	lines := make([]string, (len(items)+across-1)/across)
	for i, item := range items {
		lines[i%len(lines)] += item + strings.Repeat(" ", widest-width(item))
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ") + "\n"
	}
	return strings.Join(lines, "")
}

// prefix returns as many whole characters of a line as fit a width.
func prefix(line string, room int) string {
	for rest, state := line, -1; rest != ""; {
		end, taken := len(line)-len(rest), 0
		if _, rest, taken, state = uniseg.FirstGraphemeClusterInString(rest, state); taken > room {
			return line[:end]
		}
		room -= taken
	}
	return line
}

// shorten cuts a line to a width, and marks the cut.
func shorten(line string, room int) string {
	if len(prefix(line, room)) == len(line) {
		return line
	}
	return prefix(line, room-1) + ellipsis
}
