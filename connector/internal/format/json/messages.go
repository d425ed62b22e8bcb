package json

import (
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
)

// NewMessageReader returns what makes the decoders of messages that are one object each. None may be blank.
func NewMessageReader(options *connector.Options) func(codec.Request) block.MessageDecoder {
	style := cell.TimeStyleFrom(options)
	return func(request codec.Request) block.MessageDecoder {
		s := newSchema(planFor(request, &style), codec.Names(request.Fields))
		return func(b *block.Block, ends []int) (connector.Chunk, error) {
			b.JoinLines(ends) // To JSON, a carriage return is all that a line feed is.
			return s.decode(b)
		}
	}
}
