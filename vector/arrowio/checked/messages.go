package checked

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// maxMetadata is the most bytes that may describe a batch or a schema.
const maxMetadata = 64 << 20

var errCutShort = errors.New("it ends too early")

// messages cuts a stream into messages for arrow-go, having checked each.
type messages struct {
	*checker
	from  io.Reader
	limit int64 // On the bytes of a message.
}

func (messages) Retain()  {}
func (messages) Release() {}

func (m messages) Message() (*ipc.Message, error) {
	metadata, err := readMetadata(m.from, m.limit)
	if err != nil {
		return nil, err
	}
	body, err := readBytes(m.from, m.checkMessage(metadata), m.limit)
	if err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(body)), nil
}

// readMetadata reads the start of a message. It returns io.EOF at the end of the stream.
func readMetadata(from io.Reader, limit int64) ([]byte, error) {
	const continuation = -1 // Precedes the size, but for old writers.
	var size int32
	err := binary.Read(from, binary.LittleEndian, &size)
	if err == nil && size == continuation {
		err = cutShort(binary.Read(from, binary.LittleEndian, &size))
	}
	switch {
	case err == io.EOF, err == nil && size == 0:
		return nil, io.EOF
	case err != nil:
		return nil, cutShort(err)
	}
	return readBytes(from, int64(size), min(limit, maxMetadata))
}

func readBytes(from io.Reader, size, limit int64) ([]byte, error) {
	if size < 0 || size > limit {
		return nil, fmt.Errorf("a part of it has %d bytes, and the limit is %d", size, limit)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(from, data)
	return data, cutShort(err)
}

// cutShort keeps a missing part from being taken for the end of the stream.
func cutShort(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return errCutShort
	}
	return err
}

// checkIndex checks the footer and the dictionaries of the file layout, and returns where the batches are.
func (c *checker) checkIndex(file *io.SectionReader) (batches []int64, err error) {
	const magic = "ARROW1"
	end := file.Size() - 4 - int64(len(magic))
	tail, err := readBytes(io.NewSectionReader(file, max(end, 0), file.Size()), file.Size()-end, maxMetadata)
	if err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	if string(tail[4:]) != magic || size > end {
		return nil, errCutShort
	}
	footer, err := readBytes(io.NewSectionReader(file, end-size, size), size, maxMetadata)
	if err != nil {
		return nil, err
	}
	dictionaries, batches := c.checkFooter(footer)
	for _, offset := range dictionaries {
		if err := c.checkMessageAt(file, offset); err != nil {
			return nil, err
		}
	}
	return batches, nil
}

func (c *checker) checkMessageAt(file *io.SectionReader, offset int64) error {
	metadata, err := readMetadata(io.NewSectionReader(file, offset, file.Size()), file.Size())
	if err == nil {
		c.checkMessage(metadata)
	}
	return cutShort(err)
}
