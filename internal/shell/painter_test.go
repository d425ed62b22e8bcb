package shell

import (
	"strings"
	"testing"
)

func TestCursorIsPutBack(t *testing.T) {
	// The screen is ten wide, the prompt takes two, and the cursor is at the bar.
	for text, want := range map[string]string{
		"a|bc":         "abc\r\x1b[3C",
		"日|本語":         "日本語\r\x1b[4C",
		"1|2345678":    "12345678 \x1b[A\r\x1b[3C",
		"12345678|9":   "123456789\r",
		"1234567日|本":   "1234567日本\r\x1b[2C",
		"|1234\t56789": "1234\t56789\x1b[A\r\x1b[2C",
	} {
		var shown strings.Builder
		p := &painter{to: &shown, width: func() int { return 10 }}
		p.promptWidth.Store(2)
		before, after, _ := strings.Cut(text, "|")
		painted := p.Paint([]rune(before+after), len([]rune(before)))
		if _, err := p.Write([]byte(string(painted) + "\b\b")); err != nil || shown.String() != want {
			t.Errorf("%q: got %q, want %q", text, &shown, want)
		}
	}
}
