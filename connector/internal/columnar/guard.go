package columnar

import (
	"errors"
	"fmt"
	"io"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// GuardRead is deferred around calls into arrow-go, which answers a damaged
// file with a plain error or with a panic. It makes either one name the file.
func GuardRead(err *error, format, file string) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if known, ok := errors.AsType[*sqlerr.Error](*err); ok {
		*err = known
	} else if *err != nil {
		*err = sqlerr.New(sqlerr.DataCorrupted, "%q is damaged, or is not in the %s format", file, format).WithDetail("%v.", *err)
	}
}

// Sink is what arrow-go writes to. It hides any Close method, and remembers the first error.
type Sink struct {
	To  io.Writer
	err error
}

func (s *Sink) Write(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.To.Write(p)
	}
	return n, s.err
}

// Guard is deferred around calls that write. It reports the sink's own error, which arrow-go may wrap, drop or panic with.
func (s *Sink) Guard(err *error) {
	if cause := recover(); cause != nil {
		*err = sqlerr.Bug("%v", cause)
	}
	if s.err != nil {
		*err = s.err
	}
}
