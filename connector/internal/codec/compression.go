package codec

import (
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Compression is how a whole file is compressed.
type Compression string

// The values of the option "compression".
const (
	Uncompressed Compression = "none"
	Gzip         Compression = "gzip"
	Zstd         Compression = "zstd"
)

// Extension returns what the name of such a file ends in.
func (c Compression) Extension() string { return map[Compression]string{Gzip: ".gz", Zstd: ".zst"}[c] }

// Compress returns a writer to w, whose Close completes the data. It holds nothing that needs freeing.
func (c Compression) Compress(w io.Writer) (io.WriteCloser, error) {
	if c == Gzip {
		return gzip.NewWriter(w), nil
	}
	return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
}

// Decompress returns the content of all the members in r. It holds nothing that needs freeing.
func (c Compression) Decompress(name string, r io.Reader) io.Reader {
	if c == Uncompressed {
		return r
	}
	return &decompressor{compression: c, name: name, from: countingReader{Reader: r}}
}

type decompressor struct {
	compression Compression
	name        string
	from        countingReader
	content     io.Reader // Nil until the first Read.
}

func (d *decompressor) Read(p []byte) (n int, err error) {
	if d.content == nil {
		d.content, err = d.start()
	}
	if err == nil {
		n, err = d.content.Read(p)
	} else {
		d.content = nil
	}
	if known, isKnown := errors.AsType[*sqlerr.Error](err); isKnown {
		return n, known
	}
	if err == io.EOF && d.from.count == 0 {
		err = io.ErrUnexpectedEOF // Even no content takes some bytes.
	}
	if err == nil || err == io.EOF {
		return n, err
	}
	return n, sqlerr.New(sqlerr.DataCorrupted, "%q is cut short or damaged, or is not compressed with %s", d.name, d.compression).
		WithDetail("%v.", err)
}

func (d *decompressor) start() (io.Reader, error) {
	if d.compression == Gzip {
		return gzip.NewReader(&d.from)
	}
	return zstd.NewReader(&d.from, zstd.WithDecoderConcurrency(1))
}

type countingReader struct {
	io.Reader
	count int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += int64(n)
	return n, err
}
