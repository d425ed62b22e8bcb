package flowsql

import (
	"iter"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/registry"
	"github.com/flowsql/flowsql/internal/gofunction"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

// RegisterScalar adds a SQL function to every engine of the process. Like all that is registered, it must
// be there before an engine opens a data directory whose views use it.
//
// A is its argument, or a struct with a field for each of several. These are the types:
//
//	bool                 boolean
//	int16, int32         smallint, integer
//	int64, int           bigint
//	float32, float64     real, double precision
//	string, []byte       text, bytea
//	time.Time            timestamptz
//	time.Duration        interval
//
// A pointer to one is nil for NULL. Any other NULL argument makes the result NULL, without a call.
// The function must give the same result for the same arguments, and be safe for concurrent use. Its error fails the statement.
func RegisterScalar[A, R any](name string, compute func(A) (R, error)) error {
	return register(gofunction.Scalar(name, compute))
}

// RegisterTable adds a function that gives any number of rows, for use in FROM. Its types are as for RegisterScalar.
// If R is a struct, each field is a column, named in lower case.
func RegisterTable[A, R any](name string, rows func(A) iter.Seq2[R, error]) error {
	return register(gofunction.Table(name, rows))
}

// RegisterAggregate adds an aggregate. Its types are as for RegisterScalar. S is a group's state, which starts as the zero value,
// and is stored in checkpoints. Rows come in any order, and merge joins the states of two parts of a group.
// A group without rows is NULL. Where rows can be withdrawn, the engine keeps them, and computes the group anew.
func RegisterAggregate[A, S, R any](name string, add func(S, A) S, merge func(S, S) S, result func(S) R) error {
	return register(gofunction.Aggregate(name, add, merge, result))
}

// RegisterFunction adds a function that works on whole columns, as the built-in ones do. It may be of any class and volatility.
func RegisterFunction(f function.Function) error { return library.Register(f) }

func register(f function.Function, err error) error {
	if err != nil {
		return err
	}
	return RegisterFunction(f)
}

// RegisterConnector adds a system, for the option connector to name.
func RegisterConnector(name string, c connector.Connector) error { return registry.Register(name, c) }

// RegisterFormat adds a format of files, for the option format to name. Call it before any engine is open.
func RegisterFormat(name string, f format.Custom) error { return format.Register(name, f) }
