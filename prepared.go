package flowsql

import (
	"context"
	"maps"
	"slices"

	"github.com/flowsql/flowsql/internal/command"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

const maxPrepared = 10_000

// Prepared is a statement with the types of its parameters and columns.
type Prepared struct {
	Statement *Statement // Nil for an empty one.
	Params    []vector.Type
	Columns   []vector.Field // Nil unless it returns rows; also for COPY.
}

// Prepare describes a statement, which may be nil, and keeps it under a name that PREPARE and DEALLOCATE share.
// The empty name is replaced each time. It infers the parameters' types that are missing or Unknown.
func (c *Conn) Prepare(name string, statement *Statement, params []vector.Type) (*Prepared, error) {
	if err := c.CheckUsable(statement); err != nil {
		return nil, c.failed(err)
	}
	c.begin()
	prepared, err := c.prepare(name, statement, params)
	if err == nil {
		err = c.endStatement()
	}
	return prepared, c.failed(err)
}

func (c *Conn) prepare(name string, statement *Statement, types []vector.Type) (_ *Prepared, err error) {
	defer sqlerr.Recover(&err)
	if name != "" && c.prepared[name] != nil {
		return nil, sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	if name != "" && c.namedStatements() >= maxPrepared {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a connection can have at most %d prepared statements", maxPrepared).
			WithHint("Close or DEALLOCATE those that are no longer needed.")
	}
	delete(c.prepared, name)
	prepared, params := &Prepared{Statement: statement}, &bind.Params{Types: slices.Clone(types)}
	if statement != nil {
		kept := c.keptPointRead(statement.syntax)
		if kept != nil && kept.declared != nil && sameTypes(*kept.declared, types) {
			prepared.Columns, params.Types = kept.columns, kept.params
		} else if prepared.Columns, err = c.describe(statement.syntax, params); err != nil {
			return nil, err
		} else if kept != nil && sameTypes(kept.params, params.Types) {
			kept.declared = new(slices.Clone(types))
		}
	}
	if i := slices.IndexFunc(params.Types, isUnknown); i >= 0 {
		return nil, sqlerr.New(sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
	}
	prepared.Params, c.prepared[name] = params.Types, prepared
	return prepared, nil
}

func (c *Conn) namedStatements() int {
	if c.prepared[""] != nil {
		return len(c.prepared) - 1
	}
	return len(c.prepared)
}

// describe returns the columns that a statement would, and settles the types of its parameters.
func (c *Conn) describe(syntax ast.Statement, params *bind.Params) (columns []vector.Field, err error) {
	ctx := context.Background()
	switch statement := syntax.(type) {
	case *ast.Query:
		if !command.Writes(statement) {
			_, _, columns, err = c.bindQuery(ctx, statement, params)
			return columns, err
		}
	case *ast.Copy:
		if statement.Query != nil {
			_, err = c.describe(statement.Query, params)
		}
		return nil, err
	case *ast.Declare:
		_, err = c.describe(statement.Query, params)
		return nil, err
	case *ast.Explain:
		_, err = c.describe(statement.Statement, params)
		return textFields(explainColumn), err
	case *ast.Fetch:
		if open := c.cursors[statement.Cursor]; open != nil && !statement.Move {
			columns = open.result.Columns
		}
		return columns, nil
	case *ast.Execute:
		if prepared := c.prepared[statement.Name]; prepared != nil {
			columns = prepared.Columns
		}
		return columns, nil
	case *ast.Show:
		result, err := c.show(ctx, statement.Name)
		if err != nil {
			return nil, err
		}
		result.Close()
		return result.Columns, nil
	case *ast.AdvanceClock:
		_, err = bind.Constant(c.env(ctx, params), statement.To, vector.TimestampTZ.Type(), "ADVANCE CLOCK")
		return nil, err
	case *ast.Backup:
		return backupColumns, nil
	case *ast.Checkpoint, *ast.Transaction, *ast.Set, *ast.Reset, *ast.Close, *ast.Prepare, *ast.Deallocate, *ast.Discard, *ast.Unlisten:
		return nil, nil
	}
	session := c.session(ctx, params)
	session.Run = nil
	return command.Describe(session, syntax)
}

// Prepared returns the statement kept under a name.
func (c *Conn) Prepared(name string) (*Prepared, error) {
	prepared, err := c.preparedNamed(name)
	return prepared, c.failed(err)
}

func (c *Conn) preparedNamed(name string) (*Prepared, error) {
	if prepared := c.prepared[name]; prepared != nil {
		return prepared, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}

// Deallocate forgets the statement kept under a name, if there is one.
func (c *Conn) Deallocate(name string) { delete(c.prepared, name) }

func (c *Conn) deallocate(name string) (*Result, error) {
	if name == "" {
		maps.DeleteFunc(c.prepared, func(name string, _ *Prepared) bool { return name != "" })
		return tagged("DEALLOCATE ALL"), nil
	}
	_, err := c.preparedNamed(name)
	c.Deallocate(name)
	return tagged("DEALLOCATE"), err
}

func (c *Conn) prepareStatement(statement *ast.Prepare) (_ *Result, err error) {
	types := make([]vector.Type, len(statement.Types))
	for i, name := range statement.Types {
		if types[i], err = bind.Type(name); err != nil {
			return nil, err
		}
	}
	_, err = c.prepare(statement.Name, &Statement{statement.Statement}, types)
	return tagged("PREPARE"), err
}

func (c *Conn) executePrepared(ctx context.Context, statement *ast.Execute, params *bind.Params) (*Result, error) {
	syntax, arguments, err := c.resolveExecute(ctx, statement, params)
	if err != nil {
		return nil, err
	}
	result, err := c.run(ctx, syntax, arguments)
	if err != nil {
		moved := *sqlerr.From(err)
		moved.Position = 0 // It is in the text of PREPARE.
		return nil, &moved
	}
	return result, nil
}

// resolveExecute returns the statement that EXECUTE names, with its arguments.
func (c *Conn) resolveExecute(ctx context.Context, statement *ast.Execute, params *bind.Params) (ast.Statement, *bind.Params, error) {
	prepared, err := c.preparedNamed(statement.Name)
	if err != nil {
		return nil, nil, err
	}
	if prepared.Statement == nil || len(statement.Args) != len(prepared.Params) {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters for prepared statement %q", statement.Name).
			WithDetail("Expected %d parameters but got %d.", len(prepared.Params), len(statement.Args))
	}
	if _, isNested := prepared.Statement.syntax.(*ast.Execute); isNested {
		return nil, nil, sqlerr.Unsupported("EXECUTE of an EXECUTE")
	}
	values := make([]*vector.Vector, len(statement.Args))
	for i, arg := range statement.Args {
		if values[i], err = bind.Constant(c.env(ctx, params), arg, prepared.Params[i], "EXECUTE"); err != nil {
			return nil, nil, err
		}
	}
	return prepared.Statement.syntax, paramsOf(values), nil
}
