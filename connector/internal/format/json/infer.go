package json

import (
	"bufio"
	"bytes"
	"io"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// survey is what a sample shows of the keys, in the order in which they first appear.
type survey struct {
	style   cell.Style
	keys    []*keySurvey
	byName  map[string]*keySurvey
	problem error // The first bad line's, in case there is no good one.
}

type keySurvey struct {
	name   string
	guess  cell.Guess
	nested bool
}

// Infer looks at the first block of each file. It passes over bad lines, which reading will report.
func (r *reader) Infer(files []codec.Input) ([]vector.Field, error) {
	s := &survey{style: r.style, byName: map[string]*keySurvey{}}
	for _, file := range files {
		if err := r.surveyFile(file, s); err != nil && err != io.EOF {
			return nil, err
		}
		if len(s.keys) > codec.MaxColumns {
			return nil, codec.TooManyColumns(file)
		}
	}
	if len(s.keys) == 0 {
		if s.problem != nil {
			return nil, s.problem
		}
		return nil, codec.NothingToInfer(files[0])
	}
	fields := make([]vector.Field, len(s.keys))
	for i, key := range s.keys {
		fields[i] = vector.Field{Name: key.name, Type: key.guess.Kind().Type()}
		if key.nested {
			fields[i].Type = vector.JSONB.Type()
		}
	}
	return fields, nil
}

func (r *reader) surveyFile(file codec.Input, s *survey) error {
	morsels, err := r.morsels(file, bufio.NewReader(r.encoding.Decode(file.FromStart())), s.addBlock)
	if err != nil {
		return err
	}
	first, err := morsels.Next()
	if err == nil {
		_, err = first.Decode()
	}
	return err
}

func (s *survey) addBlock(b *block.Block) (connector.Chunk, error) {
	for line := range bytes.Lines(b.Records()) {
		if line = jsonb.Trim(line); jsonb.Validate(line) == nil && jsonb.KindOf(line) == jsonb.Object {
			for quotedKey, value := range jsonb.Items(line) {
				s.add(quotedKey, value)
			}
		}
	}
	if len(s.keys) > 0 {
		b.Release()
	} else if _, err := newSchema(&cell.Plan{}, nil).decode(b); err != nil {
		s.problem = err
	}
	return connector.Chunk{}, nil
}

func (s *survey) add(quotedKey, value []byte) {
	name := keyName(quotedKey)
	key := s.byName[name]
	if key == nil {
		key = &keySurvey{name: name}
		s.keys, s.byName[key.name] = append(s.keys, key), key
	}
	switch jsonb.KindOf(value) {
	case jsonb.Array, jsonb.Object:
		key.nested = true
	case jsonb.String:
		key.guess.Exclude(vector.Bool, vector.Int8, vector.Float8, vector.Numeric)
		text, _ := jsonb.AppendUnquoted(nil, value) // What fails is no date either.
		key.guess.Add(text, s.style)
	case jsonb.Number, jsonb.Boolean:
		key.guess.Add(value, cell.Style{})
	}
}
