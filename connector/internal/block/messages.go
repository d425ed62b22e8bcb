package block

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/flowsql/flowsql/connector"
)

// MessageDecoder decodes a block from OfMessages, given its ends. Each message gives one row or one failure.
type MessageDecoder func(b *Block, ends []int) (connector.Chunk, error)

// OfMessages returns a block with a copy of each message, and the position of the line feed that follows each.
// Errors name a message by what place returns for its index. They ask once each, in order.
func OfMessages(messages [][]byte, place func(message int) string) (b *Block, ends []int) {
	size := len(messages) + Margin
	for _, message := range messages {
		size += len(message)
	}
	b, ends = newBlock("", '\n'), make([]int, len(messages))
	text := slices.Grow(b.Text, size)
	for i, message := range messages {
		text = append(append(text, message...), '\n')
		ends[i] = len(text) - 1
	}
	b.Text = text
	b.seal(len(text), nil)
	b.place = func(position int) string {
		message, _ := slices.BinarySearch(ends, position)
		return place(message)
	}
	return b, ends
}

// JoinLines puts each message on one line, by turning the line feeds inside it into carriage returns.
func (b *Block) JoinLines(ends []int) {
	if count(b.Records(), '\n') == int64(len(ends)) {
		return
	}
	start := b.Start
	for _, end := range ends {
		for text := b.Text[start:end]; ; {
			i := bytes.IndexByte(text, '\n')
			if i < 0 {
				break
			}
			text[i], text = '\r', text[i+1:]
		}
		start = end + 1
	}
}

// Place names a position for an error, on the terms of Line.
func (b *Block) Place(position int) string {
	if b.place != nil {
		return b.place(position)
	}
	return fmt.Sprintf("%s, line %d", b.Name, b.Line(position))
}
