// Package function says what a SQL function is, and picks among overloads as PostgreSQL does.
// The functions themselves are in its sub-packages, and package library puts them in one Registry.
//
// An operator is a function whose name is its symbol. A Registry is immutable once
// filled. A Kernel belongs to one goroutine, so it may keep scratch space and caches.
package function

import (
	"time"

	"github.com/flowsql/flowsql/vector"
)

// Context is what a function may know besides its arguments.
type Context struct {
	Zone *time.Location // The TimeZone setting; never nil.
	Now  int64          // What now() returns, in microseconds since 1970.
	// Setting returns a setting of the connection by its lower-case name.
	Setting func(name string) (value string, found bool)
	// Sequence runs nextval, currval or setval. It is nil where sequences cannot be used.
	Sequence func(operation, name string, value int64, isCalled bool) (int64, error)
	// Session is what the catalog's relations and functions see, of a type that only they know. It is nil where they cannot be used.
	Session any
	// Done is closed when the statement is cancelled. It may be nil.
	Done <-chan struct{}
}

// Kernel computes n rows, n > 0. Each argument is flat with n rows, or constant; so is the result.
// It must not fail because of a value under a NULL, nor change its arguments. Every other row
// is one that the query asks for: filters and CASE have already removed the rest.
type Kernel func(ctx *Context, args []*vector.Vector, n int) (*vector.Vector, error)

// Expander is the Kernel of a set-returning function. For each of n rows in turn it makes any
// number of rows, which it passes to emit in batches of about vector.DefaultBatchSize, with the
// row that each one came from. A NULL argument makes no rows.
type Expander func(ctx *Context, args []*vector.Vector, n int, emit func(rows []uint32, out *vector.Batch) error) error

// Accumulator holds an aggregate's state for many groups, in columns indexed by group id.
// All vectors are flat, and have a row for each entry of groups.
type Accumulator interface {
	// Grow makes room for the ids below n. A new group is empty.
	Grow(n int)
	// Add takes one row for each entry of groups. Weights are as in vector.Batch, and can be
	// other than nil only if the accumulator was made for retractions.
	Add(groups []uint32, args []*vector.Vector, weights []int8) error
	// State returns the groups' state as plain columns, to be shuffled, merged or stored.
	State(groups []uint32) []*vector.Vector
	// Merge adds what State returned, here or in an accumulator made alike, to the groups.
	Merge(groups []uint32, state []*vector.Vector) error
	// Result returns the groups' values, which later calls leave as they are.
	Result(groups []uint32) (*vector.Vector, error)
	// Reset empties the groups.
	Reset(groups []uint32)
	// Size returns the bytes of memory in use, in constant time.
	Size() int
}

// Class says where a function may be called.
type Class uint8

// The classes.
const (
	Scalar       Class = iota
	SetReturning       // In FROM, or in a select list.
	Aggregate          // Also with OVER.
	OrderedSet         // An aggregate with WITHIN GROUP, whose sort keys follow its direct arguments.
	Analytic           // Only with OVER.
)

// Volatility says when a call may be computed ahead of time.
type Volatility uint8

// The volatilities.
const (
	Immutable  Volatility = iota // Depends on the arguments, and on the settings in Context.
	ReadsClock                   // Also depends on Context.Now.
	Volatile                     // May differ in every row.
)

// Function is the one entry for a name, from which its documentation is also made.
type Function struct {
	Name       string
	Aliases    []string
	Category   string // A heading of the manual, such as "Strings".
	Summary    string // One sentence.
	Class      Class
	Volatility Volatility
	Overloads  []Overload
}

// Overload is one signature of a function.
type Overload struct {
	Args     []Pattern
	Variadic bool // The last argument may repeat, once or more.
	Result   Pattern
	// SeesNulls is set when a NULL argument need not make the result NULL.
	SeesNulls bool
	// Bind completes a call. It finds Args and Result set from the patterns, and sets one of
	// the call's makers. It may refine the types, to keep a numeric narrow for example.
	Bind func(call *Call) error
}

// Pattern is the type of a parameter or result: a vector.Kind, or one of the constants below.
type Pattern uint8

// The patterns that are not a single kind.
const (
	Any        Pattern = 64 + iota // Any type, whatever the other arguments are. Unknown becomes text.
	AnyElement                     // The common type of all AnyElement arguments and AnyArray elements.
	AnyArray                       // An array of that type.
	arrayOf    Pattern = 128
)

// Is returns the pattern of one kind.
func Is(kind vector.Kind) Pattern { return Pattern(kind) }

// ArrayOf returns the pattern of arrays of one kind.
func ArrayOf(kind vector.Kind) Pattern { return arrayOf | Pattern(kind) }

// Call is a function bound to the types of its arguments.
type Call struct {
	Function *Function
	Overload *Overload
	// Given are the types of the arguments as written, and Args those that the caller must cast
	// them to. Resolving again with Args gives the same call, so a plan needs only names and types.
	Given, Args []vector.Type
	// Result is a record for a set-returning function with several named columns.
	Result vector.Type

	NewKernel   func() Kernel   // For Scalar.
	NewExpander func() Expander // For SetReturning.
	// NewAccumulator is for Aggregate and OrderedSet.
	NewAccumulator func(options AccumulatorOptions) Accumulator
	// OrderMatters is set for an aggregate whose result depends on the order of its rows.
	OrderMatters bool
	// Holistic is set for an aggregate whose state grows with its rows, even without retractions.
	Holistic bool
}

// AccumulatorOptions choose the cheapest state that can serve a query.
type AccumulatorOptions struct {
	Context  *Context
	Retracts bool // Rows may be withdrawn.
	Distinct bool // Equal arguments count once.
	// OrderBy are the sort keys of agg(x ORDER BY k), which follow the arguments in Add.
	// For WITHIN GROUP the keys are among the arguments already, and only Orders is set.
	OrderBy []vector.Type
	Orders  []vector.Order
	Filter  bool // The last vector in Add is a boolean, and only rows where it is true count.
}
