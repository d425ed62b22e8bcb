package block

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Records is the morsels of a text. Each chunk but the last has an offset: the last may end within a line that is yet to grow.
type Records struct {
	codec.MorselsFunc
	Layout
	name string
	seek func(offset int64) (isWithin bool, err error)
}

// Resume goes on from a chunk's offset, without decoding what precedes it. It comes before Next.
func (r *Records) Resume(offset []byte) error {
	position, _ := binary.Varint(offset)
	isWithin, err := r.seek(position)
	if err == nil && !isWithin {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q has fewer rows than were read from it before the checkpoint", r.name).
			WithHint("A stream's input may only be added to while a query reads it.")
	}
	return err
}

func (decode Decoder) withOffset(b *Block, offset int64, isLast bool) (connector.Chunk, error) {
	chunk, err := decode(b)
	if !isLast {
		chunk.Offset = binary.AppendVarint(nil, offset)
	}
	return chunk, err
}

// Layout is what a format has learnt from the start of a text. With it, any later part can be read by itself.
type Layout struct {
	framing Framing
	decode  Decoder
	skipped int64 // The lines above the first record.
}

// Position is the start of a record, in the bytes as they are stored.
type Position struct{ Offset, Lines int64 }

// IsLinewise reports whether the format takes the lines as they are. Otherwise the rest of Layout is of no use.
func (l Layout) IsLinewise() bool { return l.framing.LineBreak == '\n' || l.framing.LineBreak == '\r' }

// First returns the position of the first record, and whether the start of the text reaches it.
func (l Layout) First(head []byte) (first Position, isReached bool) {
	rest := bytes.TrimPrefix(head, []byte(byteOrderMark))
	for range l.skipped {
		if _, rest, isReached = bytes.Cut(rest, []byte{l.framing.LineBreak}); !isReached {
			return Position{}, false
		}
	}
	return Position{int64(len(head) - len(rest)), l.skipped}, true
}

// Piece is some whole records of a text that is still being written.
type Piece struct {
	Morsel    connector.Morsel // Nil if there is none.
	End       Position
	IsDrained bool // No whole record follows.
}

// Cut reads a block's worth from a position. Unless the file is final, a record that lacks its line break is left for later.
func (l Layout) Cut(in codec.Input, from Position, encoding Encoding, isFinal bool) (Piece, error) {
	left := max(in.File.Size()-from.Offset, 0)
	b, rest := newBlock(in.Name, l.framing.LineBreak), io.NewSectionReader(in.File, from.Offset, left)
	length, ended := 0, false
	for length == 0 && !ended {
		have := len(b.Text) - b.Start
		if have > MaxRecord {
			return Piece{}, tooLong(in.Name, from.Lines+1)
		}
		var err error
		if ended, err = b.fill(rest, int(min(int64(max(have, Size)), left+1))); err != nil {
			return Piece{}, err
		}
		length, _ = l.framing.Cut(b.Text[b.Start:], ended && isFinal)
	}
	if length == 0 {
		b.Release()
		return Piece{End: from, IsDrained: true}, nil
	}
	b.Text = b.Text[:b.Start+length]
	end := Position{from.Offset + int64(length), from.Lines + count(b.Text[b.Start:], b.lineBreak)}
	return Piece{End: end, IsDrained: ended, Morsel: codec.MorselFunc(func() (connector.Chunk, error) {
		if !encoding.isUTF8() {
			text, err := encoding.other.NewDecoder().Bytes(b.Text[b.Start:])
			if err != nil {
				return connector.Chunk{}, err
			}
			b.Text = append(b.Text[:b.Start], text...)
		}
		b.seal(len(b.Text), func() int64 { return from.Lines })
		return l.decode(b)
	})}, nil
}

// HasPlainLines reports whether a text with this start can be cut before it is decoded, which UTF-16 cannot.
func (e Encoding) HasPlainLines(head []byte) bool {
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		return false
	}
	if e.isUTF8() {
		return true
	}
	const probe = "\n\x1b(B" // The escape finds the encodings that shift between states.
	decoded, err := e.other.NewDecoder().String(probe)
	return err == nil && decoded == probe && !bytes.HasPrefix(head, []byte(byteOrderMark))
}
