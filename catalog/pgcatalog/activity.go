package pgcatalog

import "github.com/flowsql/flowsql/vector/function"

// Server is the engine's connections, as one of them may see and change them.
type Server interface{}

func listActivity(*Session, func(row)) {}

func activityFunctions() []function.Function { return nil }
