// Package command runs the statements that change definitions or rows: DDL, DML and COPY FROM.
//
// A command works within its session's transaction. If it fails, the engine rolls that back,
// so a command never undoes anything itself.
package command

import (
	"io"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

// Session is what the engine lends to one statement.
type Session struct {
	*bind.Env
	// Query plans a batch query, which it may change, and passes each batch of its result to emit.
	// The query reads the transaction as it is when Query is called, whatever emit then writes.
	Query func(query *bind.Bound, emit func(*vector.Batch) error) error
	// CheckView refuses a materialized view that cannot be kept current, and returns its watermark, if it has one.
	// The engine fills and maintains each materialized view whose Storage is new when the transaction commits.
	CheckView func(view *catalog.Relation) (*catalog.Watermark, error)
	// CopyIn starts the client's data for COPY FROM STDIN.
	CopyIn func(columns int) (io.Reader, error)
	// Notice tells the client something. Its code is 00000 for a notice, and any other for a warning.
	Notice func(*sqlerr.Error)
	NewOID func() catalog.OID
}

// Outcome is what a command gives back.
type Outcome struct {
	Tag     string         // As PostgreSQL's, such as "INSERT 0 3".
	Columns []vector.Field // Nil unless it returns rows.
	Rows    []*vector.Batch
}

// Run runs a statement. It refuses one that is not a command.
func Run(s *Session, statement ast.Statement) (*Outcome, error) {
	return nil, sqlerr.Unsupported("this statement")
}

// Describe returns the columns that Run would, and settles the types of s.Params. It changes nothing.
func Describe(s *Session, statement ast.Statement) ([]vector.Field, error) {
	return nil, nil
}

// Writes reports whether a statement is a command that a read-only transaction must refuse.
func Writes(statement ast.Statement) bool {
	return false
}
