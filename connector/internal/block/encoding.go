package block

import (
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Encoding is a character encoding. The zero value is UTF-8.
type Encoding struct{ other encoding.Encoding }

// EncodingFrom reads the option "encoding", which is a name that browsers know, or PostgreSQL's WIN1252.
func EncodingFrom(options *connector.Options) Encoding {
	name := options.String("encoding", "utf-8")
	found, err := htmlindex.Get(strings.Replace(strings.ToLower(name), "win1", "windows-1", 1))
	if err != nil {
		options.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "encoding %q not recognized", name).
			WithHint("Use a name such as 'utf-8', 'utf-16', 'windows-1252' or 'shift_jis'."))
	}
	if found == unicode.UTF8 {
		return Encoding{}
	}
	return Encoding{found}
}

// RequireUTF8 reads the option "encoding" for a writer, which has no other.
func RequireUTF8(options *connector.Options) {
	if !EncodingFrom(options).isUTF8() {
		options.Fail(sqlerr.Unsupported("writing an encoding other than UTF8"))
	}
}

func (e Encoding) isUTF8() bool { return e.other == nil }

// Decode returns the text of r in UTF-8. If it is to be that already, it is not checked here.
func (e Encoding) Decode(r io.Reader) io.Reader {
	if e.isUTF8() {
		return r
	}
	return transform.NewReader(r, unicode.BOMOverride(e.other.NewDecoder()))
}
