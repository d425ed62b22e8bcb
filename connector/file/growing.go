package file

import (
	"bytes"
	"errors"
	"io"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/codec"
)

// growing takes the whole records from a text that is still being written. Between calls it holds none of that text.
type growing struct {
	decoder    *decoder
	scan       *fileScan
	layout     *block.Layout // Nil until enough has been written to tell.
	first      block.Position
	learntFrom int64 // The size of the text then.
	at         block.Position
}

// errNotLinewise says that a text can be read only from its start to its end, as a JSON array can.
var errNotLinewise = errors.New("the text is not a record on each line")

// isSettled reports whether the start of the text is no longer needed.
func (g *growing) isSettled() bool { return g.layout != nil && g.learntFrom >= block.Size }

// learn shows the format the start of the text. It does so again as that grows, since later rows may settle how dates or numbers are spelt.
func (g *growing) learn(in codec.Input, isFinal bool) error {
	const cheap = 16 << 10
	size := in.File.Size()
	if g.isSettled() || g.layout != nil && (size == g.learntFrom || g.learntFrom > cheap && size < 2*g.learntFrom) {
		return nil
	}
	head, lines, err := readHead(in.File)
	if err != nil {
		return err
	}
	if isFinal && int64(len(head)) == size {
		lines = head
	}
	if !g.decoder.encoding.HasPlainLines(head) || g.decoder.format == "json" && firstByte(head) == '[' {
		return errNotLinewise
	}
	if len(lines) == 0 {
		return nil
	}
	morsels, err := g.decoder.Open(inMemory(in.Name, lines), g.scan.request)
	records, hasRecords := morsels.(*block.Records)
	switch {
	case g.decoder.format == "json" && err != nil, hasRecords && !records.IsLinewise():
		return errNotLinewise
	case err != nil && !isFinal && size < block.Size && (bytes.Count(lines, []byte("\n")) < 2 || bytes.Count(lines, []byte(`"`))%2 == 1):
		return nil // The header may be yet to come, or to end.
	case err != nil || !hasRecords:
		return err
	}
	if first, isReached := records.First(lines); isReached {
		g.layout, g.first, g.learntFrom = new(records.Layout), first, size
	}
	return nil
}

// readHead returns the start of a text, and the whole lines in that.
func readHead(text *io.SectionReader) (head, lines []byte, err error) {
	for limit := int64(block.Size); ; limit *= 2 {
		head = make([]byte, min(limit, text.Size()))
		if n, err := text.ReadAt(head, 0); n < len(head) {
			return nil, nil, err
		}
		if lines = wholeLines(head); len(lines) > 0 || limit >= min(text.Size(), block.MaxRecord) || firstByte(head) == '[' {
			return head, lines, nil
		}
	}
}

func wholeLines(text []byte) []byte {
	if end := bytes.LastIndexByte(text, '\n'); end >= 0 || len(text) == 0 {
		return text[:end+1]
	}
	return text[:bytes.LastIndexByte(text[:len(text)-1], '\r')+1] // A line feed may yet follow the last byte.
}

// firstByte returns the first that is not blank, or 0.
func firstByte(text []byte) byte {
	if text = bytes.TrimLeft(text, "\uFEFF \t\r\n"); len(text) > 0 {
		return text[0]
	}
	return 0
}

// next returns the records that follow the last, or nil if none is whole yet. It also reports whether it has found all that are.
func (g *growing) next(in codec.Input, isFinal bool) (morsel connector.Morsel, isDrained bool, err error) {
	if err := g.learn(in, isFinal); err != nil || g.layout == nil {
		return nil, true, err
	}
	if g.at.Offset < g.first.Offset {
		g.at = g.first
	}
	piece, err := g.layout.Cut(in, g.at, g.decoder.encoding, isFinal)
	if err != nil {
		return nil, false, err
	}
	g.at = piece.End
	return g.scan.widen(piece.Morsel), piece.IsDrained, nil
}

// withoutHalfLine keeps a line that is being written from misleading the inference.
func (d *decoder) withoutHalfLine(in codec.Input) codec.Input {
	head, lines, err := readHead(in.File)
	if err != nil || len(lines) == 0 || int64(len(head)) < in.File.Size() || !d.encoding.HasPlainLines(head) {
		return in
	}
	if rest := firstByte(head[len(lines):]); d.format == "json" && (firstByte(head) == '[' || rest == '}') {
		return in
	}
	return inMemory(in.Name, lines)
}
