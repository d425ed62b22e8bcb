package connector

import (
	"context"
	"io"
	"os"

	"github.com/flowsql/flowsql/vector"
)

// Connector makes the sources and sinks of one system. Either function is nil if rows cannot go that way.
// Each reads its options and returns Options.Finish, so that a wrong or misspelt one fails at CREATE.
type Connector struct {
	// Source returns a plain Source, which ends, or one that is also a Follower or a Mirror.
	Source func(ctx context.Context, d Definition) (Source, error)
	Sink   func(ctx context.Context, d Definition, output Output) (Sink, error)
}

// Definition is what a statement said of an external relation or a sink.
type Definition struct {
	Options *Options       // Those of WITH, but for "connector" and the ones that the engine acts on.
	Columns []vector.Field // Nil asks a source to infer them. A sink's are in its Output.
	// IsInferred says that Columns were once inferred. They stay, whatever the system now holds.
	IsInferred bool
	IsStream   bool
	Key        []string // The primary key, which only a Mirror may have. Later it is what Mirror.Key returned.
	EventTime  string   // The column of the watermark, if there is one.
	// ID tells the relation from every other, also in another database. It is letters and digits.
	ID string
	// CreatedAt is the time of a source's CREATE, in microseconds since 1970.
	CreatedAt int64
	// IsNew is set during CREATE, when the system may be asked, so that a mistake fails there. Otherwise the definition
	// is being read from a data directory or a plan, and making it must neither need the system nor wait.
	IsNew bool
	Files Files // For options that name a file, such as a certificate.
}

// Files opens the files that SQL may touch.
type Files interface {
	Open(path string) (*os.File, error)
}

// ReadFile returns all of a file.
func ReadFile(files Files, path string) ([]byte, error) {
	f, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // It is only read.
	return io.ReadAll(f)
}
