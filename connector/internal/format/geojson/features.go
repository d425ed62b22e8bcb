package geojson

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// features reads as JSON Lines a text of FeatureCollections or Features, and holds one feature at a time.
type features struct {
	name         string
	text         *json.Decoder
	column       string // The geometry's.
	withGeometry bool

	members       map[string]json.RawMessage // Of the outermost object so far, but for its features. Nil outside it.
	isCollection  bool
	isAmongThem   bool
	count         int
	feature, line []byte
	lines         bytes.Buffer
	err           error
}

func asLines(in codec.Input, column string, withGeometry bool) codec.Input {
	text := json.NewDecoder(transform.NewReader(in.FromStart(), unicode.BOMOverride(transform.Nop)))
	return codec.Input{Name: in.Name + " (one feature to a line)", Stream: &features{name: in.Name, text: text, column: column, withGeometry: withGeometry}}
}

func (f *features) Read(p []byte) (int, error) {
	for f.lines.Len() == 0 && f.err == nil {
		f.err = f.explain(f.advance())
	}
	if f.lines.Len() == 0 {
		return 0, f.err
	}
	return f.lines.Read(p)
}

func invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, "invalid GeoJSON").WithDetail(format, args...)
}

func (f *features) explain(err error) error {
	if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		err = invalid("It is not JSON: %v.", err)
	} else if err == io.ErrUnexpectedEOF || err == io.EOF && f.members != nil {
		err = invalid("The input ends too soon.")
	}
	if known, isKnown := errors.AsType[*sqlerr.Error](err); isKnown {
		return known.In("%s, feature %d", f.name, f.count+1)
	}
	return err
}

var errNoFeatures = invalid(`Expected a FeatureCollection with an array of "features", or a Feature.`)

// advance reads a feature, a member of the outermost object, or a bracket around those.
func (f *features) advance() error {
	if f.isAmongThem && f.text.More() {
		if err := f.text.Decode((*json.RawMessage)(&f.feature)); err != nil {
			return err
		}
		return f.add(func(name string) []byte { return jsonb.Field(f.feature, []byte(name)) })
	}
	token, err := f.text.Token()
	key, isKey := token.(string)
	switch {
	case err != nil:
	case f.isAmongThem:
		f.isAmongThem = false
	case f.members == nil && token != json.Delim('{'):
		err = errNoFeatures
	case f.members == nil:
		f.members, f.isCollection = map[string]json.RawMessage{}, false
	case key == "features":
		if token, err = f.text.Token(); err == nil && token != json.Delim('[') {
			err = errNoFeatures
		}
		f.isCollection, f.isAmongThem = true, true
	case isKey:
		var value json.RawMessage
		err = f.text.Decode(&value)
		f.members[key] = value
	default:
		if !f.isCollection {
			err = f.add(func(name string) []byte { return f.members[name] })
		}
		f.members = nil
	}
	return err
}

// add writes the line of the feature that has the given members.
func (f *features) add(member func(name string) []byte) error {
	properties, geometry := member("properties"), member("geometry")
	switch {
	case string(member("type")) != `"Feature"`:
		return errNoFeatures
	case properties == nil:
		properties = []byte("null")
	case jsonb.KindOf(properties) != jsonb.Object && jsonb.KindOf(properties) != jsonb.Null:
		return invalid(`A feature's "properties" must be an object.`)
	}
	f.line = append(f.line[:0], '{')
	if id := member("id"); id != nil && jsonb.Field(properties, []byte("id")) == nil {
		f.addMember([]byte(`"id"`), id)
	}
	for key, value := range jsonb.Items(properties) {
		if jsonb.StringEquals(key, []byte(f.column)) {
			key = jsonb.AppendString(nil, f.column+"_2")
		}
		f.addMember(key, value)
	}
	if geometry == nil || !f.withGeometry {
		geometry = []byte("null")
	}
	f.addMember(jsonb.AppendString(nil, f.column), geometry)
	f.line[len(f.line)-1] = '}'
	for i, c := range f.line {
		if c == '\n' || c == '\r' { // Inside a string they would be escaped.
			f.line[i] = ' '
		}
	}
	f.count++
	f.lines.Write(append(f.line, '\n'))
	return nil
}

func (f *features) addMember(key, value []byte) {
	f.line = append(append(append(append(f.line, key...), ':'), value...), ',')
}
