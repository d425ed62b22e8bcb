package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// split returns each statement as "line at which it was complete/its first line/its text".
func split(script string) (statements []string) {
	var s splitter
	number := 0
	for line := range strings.Lines(script) {
		number++
		for _, statement := range s.add(line, number) {
			statements = append(statements, fmt.Sprintf("%d/%d/%s", number, statement.FirstLine, statement.Text))
		}
	}
	for _, statement := range s.finish() {
		statements = append(statements, fmt.Sprintf("end/%d/%s", statement.FirstLine, statement.Text))
	}
	return statements
}

func TestSplitter(t *testing.T) {
	long := "x\n" + strings.Repeat("('a;b'),\n", cheapBytes)
	for script, want := range map[string][]string{
		"a; b;\nc":                        {"1/1/a", "1/1/b", "end/2/c"},
		"-- a;\n\n a\n b; c\nd;\n":        {"4/3/a\n b", "5/4/c\nd"},
		"a ';\n;' $$;\n$$ (;\n);":         {"4/1/a ';\n;' $$;\n$$ (;\n)"},
		"/* ;\n; */ a;;;\n/* b\n*/\n":     {"2/2/a"},
		"a;\n'never closed;\n":            {"1/1/a", "end/2/'never closed;"},
		"a\r\nb;\r\n":                     {"2/1/a\r\nb"},
		long + "(1); -- done\ny;":         {fmt.Sprintf("%d/1/%s(1)", cheapBytes+2, long), fmt.Sprintf("%[1]d/%[1]d/y", cheapBytes+3)},
		long + "('a\nb'); -- not seen\ny": {"end/1/" + long + "('a\nb')", fmt.Sprintf("end/%d/y", cheapBytes+4)},
	} {
		if got := split(script); !slices.Equal(got, want) {
			t.Errorf("%.60q: got %.60q, want %.60q", script, got, want)
		}
	}
}

func TestCopySection(t *testing.T) {
	const bufferBytes = 16
	endsLikeTheMarker := strings.Repeat("x", bufferBytes) + "\\.\n"
	for _, c := range []struct {
		data, marker, rest string
	}{
		{"1\n2\n", "\\.\n", "SELECT 1;\n"},
		{"1\r\n", "\\.\r\n", "rest"},
		{"", "\\.", ""},
		{"1\n\\.x\n2", "", ""},
		{endsLikeTheMarker, "\\.\n", "rest"},
	} {
		from, lines := bufio.NewReaderSize(strings.NewReader(c.data+c.marker+c.rest), bufferBytes), 0
		if err := iotest.TestReader(&copySection{from: from, lineCount: &lines}, []byte(c.data)); err != nil {
			t.Errorf("%q: %v", c.data, err)
		}
		if rest, _ := io.ReadAll(from); string(rest) != c.rest || lines != strings.Count(c.data, "\n")+1 {
			t.Errorf("%q: left %q after %d lines", c.data, rest, lines)
		}
	}
}

// cancelling stands for a pipe on which nothing comes until after an interrupt.
type cancelling struct {
	cancel   context.CancelFunc
	released chan struct{}
}

func (c cancelling) Read([]byte) (int, error) {
	c.cancel()
	<-c.released
	return 0, io.EOF
}

func TestInterruptEndsARead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	from := cancelling{cancel, make(chan struct{})}
	defer close(from.released)
	if _, err := io.ReadAll(&interruptible{ctx: ctx, from: from}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestHistoryEntries(t *testing.T) {
	if got := historyEntries([]string{"SELECT 'a',", "  2;"}); !slices.Equal(got, []string{"SELECT 'a', 2;"}) {
		t.Errorf("got %q", got)
	}
	for _, lines := range [][]string{{"SELECT 1 -- one", "+ 1;"}, {"SELECT 'a", "b';"}, {"SELECT $$a", "b$$;"}} {
		if got := historyEntries(lines); !slices.Equal(got, lines) {
			t.Errorf("%q became %q", lines, got)
		}
	}
}
