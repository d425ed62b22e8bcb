package output

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const tabStop = 8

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
