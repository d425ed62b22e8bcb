package output

import (
	"io"
	"os"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// checkedWriter gives its errors a SQLSTATE, so that a full disk isn't taken for a bug.
type checkedWriter struct {
	to     io.Writer
	before func() // Is called before each write.
}

func (w checkedWriter) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	w.before()
	n, err := w.to.Write(data)
	if err != nil {
		return n, sqlerr.New(sqlerr.IOError, "could not write the result: %v", err)
	}
	return n, nil
}

// harmlessWriter spells out the control characters of whole lines, but for tabs, which may part their values.
type harmlessWriter struct{ to io.Writer }

func (w harmlessWriter) Write(data []byte) (int, error) {
	values := strings.Split(strings.ToValidUTF8(string(data), "\ufffd"), "\t")
	for i, value := range values {
		values[i] = inert(value)
	}
	if _, err := io.WriteString(w.to, strings.Join(values, "\t")); err != nil {
		return 0, err
	}
	return len(data), nil
}

func isRegularFile(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}
