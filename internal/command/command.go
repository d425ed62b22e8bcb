// Package command runs the statements that change definitions or rows: DDL, DML and COPY FROM.
//
// A command works within its session's transaction. If it fails, the engine rolls that back,
// so a command never undoes anything itself.
package command

import (
	"context"
	"io"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

// Session is what the engine lends to one statement.
type Session struct {
	*bind.Env
	// Appended, unless it is nil, is the data of a COPY FROM STDIN, with a column for each that it names.
	Appended []*vector.Batch
	Lifetime context.Context // Ends when the statement is cancelled.
	// Query plans a batch query, which it may change, and passes each batch of its result to emit.
	// The query reads the transaction as it is when Query is called, whatever emit then writes.
	Query func(query *bind.Bound, emit func(*vector.Batch) error) error
	// OnPlanned, unless it is nil, is shown the plan of a materialized view or sink that is being defined.
	// The engine fills and maintains each of those whose Storage is new.
	OnPlanned func(root *plan.Node)
	// HasFailed, unless it is nil, reports whether a materialized view's query has stopped at an error.
	HasFailed func(view *catalog.Relation) bool
	// CopyIn starts the client's data for COPY FROM STDIN.
	CopyIn func(columns int, isBinary bool) (io.Reader, error)
	// Notice tells the client something. Its code is 00000 for a notice, and any other for a warning.
	Notice func(*sqlerr.Error)
	NewOID func() catalog.OID
	// Reject, unless it is nil, records a row that COPY FROM has set aside.
	Reject func(into *catalog.Relation, row connector.Rejection)
	// Threads is how many morsels COPY FROM decodes at a time. Zero is one for each core.
	Threads int
}

// Outcome is what a command gives back.
type Outcome struct {
	Tag     string         // As PostgreSQL's, such as "INSERT 0 3".
	Columns []vector.Field // Nil unless it returns rows.
	Rows    []*vector.Batch
}

// Run runs a statement. It refuses one that is not a command. A query is one if Writes holds of it.
func Run(s *Session, statement ast.Statement) (*Outcome, error) {
	s.Catalog.RequireRole(s.Catalog.User.OID)
	switch statement := statement.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete:
		return newEdit(s).runChange(statement)
	case *ast.Query:
		return newEdit(s).runQuery(statement)
	case *ast.Copy:
		return newEdit(s).copyFrom(statement)
	case *ast.CreateTable:
		return s.createTable(statement)
	case *ast.ShowCreate:
		return s.showCreate(statement)
	}
	tag, err := s.define(statement)
	if err != nil {
		return nil, err
	}
	return &Outcome{Tag: tag}, nil
}

// define runs the commands that give back only a fixed tag.
func (s *Session) define(statement ast.Statement) (tag string, err error) {
	switch statement := statement.(type) {
	case *ast.CreateView:
		return "CREATE " + keywordOf(viewKind(statement)), s.createView(statement)
	case *ast.CreateIndex:
		return "CREATE INDEX", s.createIndex(statement)
	case *ast.CreateSchema:
		return "CREATE SCHEMA", s.createSchema(statement)
	case *ast.CreateSequence:
		return "CREATE SEQUENCE", s.createSequence(statement)
	case *ast.CreateSink:
		return "CREATE SINK", s.createSink(statement)
	case *ast.CreateFunction:
		return "CREATE FUNCTION", s.createFunction(statement)
	case *ast.AlterFunction:
		return "ALTER FUNCTION", s.alterFunction(statement)
	case *ast.DropFunction:
		return "DROP FUNCTION", s.dropFunctions(statement)
	case *ast.CommentOnFunction:
		return "COMMENT", s.commentOnFunction(statement)
	case *ast.Alter:
		return "ALTER " + string(statement.Kind), s.alter(statement)
	case *ast.Drop:
		return "DROP " + string(statement.Kind), s.drop(statement)
	case *ast.DefineRole:
		if statement.IsNew {
			return "CREATE ROLE", s.createRole(statement)
		}
		return "ALTER ROLE", s.alterRole(statement)
	case *ast.DropRole:
		return "DROP ROLE", s.dropRoles(statement)
	case *ast.Grant:
		return grantTags[statement.Revoke], s.grant(statement)
	case *ast.GrantRole:
		return grantTags[statement.Revoke] + " ROLE", s.grantRole(statement)
	case *ast.Comment:
		return "COMMENT", s.comment(statement)
	case *ast.Truncate:
		return "TRUNCATE TABLE", s.truncate(statement)
	case *ast.Refresh:
		return "REFRESH MATERIALIZED VIEW", s.refresh(statement)
	case *ast.AdvanceWatermark:
		return "ADVANCE WATERMARK", s.advanceWatermark(statement)
	case *ast.Analyze:
		if statement.Vacuum {
			return "VACUUM", s.analyze(statement)
		}
		return "ANALYZE", s.analyze(statement)
	}
	return "", sqlerr.Unsupported("this statement")
}

var grantTags = map[bool]string{false: "GRANT", true: "REVOKE"}

// Describe returns the columns that Run would, and settles the types of s.Params. It changes nothing.
func Describe(s *Session, statement ast.Statement) ([]vector.Field, error) {
	env := *s.Env
	env.Run = nil
	env.Modify = func(c *bind.Change) (*vector.Batch, error) { return returned(c, nil), nil }
	switch statement := statement.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete:
		change, err := bind.Modification(&env, statement)
		if err != nil || change.Returning == nil {
			return nil, err
		}
		return change.Returning.Fields, nil
	case *ast.Query:
		query, err := bind.Query(&env, statement)
		if err != nil {
			return nil, err
		}
		return query.Fields(), nil
	case *ast.CreateTable:
		if statement.Query != nil {
			_, err := bind.Query(&env, statement.Query)
			return nil, err
		}
	case *ast.AdvanceWatermark:
		_, _, err := bindAdvance(&env, statement)
		return nil, err
	case *ast.ShowCreate:
		return showCreateColumns, nil
	}
	return nil, nil
}

// Writes reports whether a statement is a command that a read-only transaction must refuse.
func Writes(statement ast.Statement) bool {
	switch statement := statement.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Truncate, *ast.AdvanceWatermark, *ast.Refresh,
		*ast.CreateTable, *ast.CreateView, *ast.CreateIndex, *ast.CreateSchema, *ast.CreateSequence, *ast.CreateSink,
		*ast.CreateFunction, *ast.AlterFunction, *ast.DropFunction, *ast.CommentOnFunction,
		*ast.Alter, *ast.Drop, *ast.Comment, *ast.DefineRole, *ast.DropRole, *ast.Grant, *ast.GrantRole:
		return true
	case *ast.Copy:
		return statement.From || Writes(statement.Query)
	case *ast.Query:
		return statement.With != nil && slices.ContainsFunc(statement.With.CTEs, func(c *ast.CTE) bool { return Writes(c.Statement) })
	}
	return false
}

func (s *Session) notice(format string, args ...any) {
	s.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, format, args...))
}

// lasting returns the environment of a definition, which outlives the statement and its parameters.
func (s *Session) lasting() *bind.Env {
	return &bind.Env{Catalog: s.Catalog, Context: s.Context, Files: s.Files}
}
