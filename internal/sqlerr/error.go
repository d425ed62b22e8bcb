// Package sqlerr is the one kind of error that users see: a SQLSTATE, a cause,
// and where they help a detail, a hint and a position in the statement.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// Error has the fields of a PostgreSQL error or notice. The With methods return
// a changed copy, so an Error may be shared.
type Error struct {
	Code     Code
	Message  string
	Detail   string
	Hint     string
	Where    string // The place in the data, such as a file's name, line and column.
	Position int    // Byte offset into the SQL text, counted from 1; 0 when there is none.
	Object   Object
}

// Object names what a row has violated, for programs to read. What does not apply is empty.
type Object struct{ Schema, Table, Column, Constraint string }

// New returns an error whose message is formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported refuses the named feature with SQLSTATE 0A000.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

// Bug reports a broken invariant, which no input should be able to cause.
func Bug(format string, args ...any) *Error {
	return New(InternalError, "internal error: %s", fmt.Sprintf(format, args...)).
		WithHint("This is a bug in FlowSQL. Please report it with the statement that caused it.")
}

func (e *Error) Error() string {
	if e.Where != "" {
		return fmt.Sprintf("%s: %s (SQLSTATE %s)", e.Where, e.Message, e.Code)
	}
	return fmt.Sprintf("%s (SQLSTATE %s)", e.Message, e.Code)
}

// WithHint adds what the user can do next.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// WithDetail adds facts that are too long for the message.
func (e *Error) WithDetail(format string, args ...any) *Error {
	c := *e
	c.Detail = fmt.Sprintf(format, args...)
	return &c
}

// In adds the place in the data.
func (e *Error) In(format string, args ...any) *Error {
	c := *e
	c.Where = fmt.Sprintf(format, args...)
	return &c
}

// About adds the object.
func (e *Error) About(object Object) *Error {
	c := *e
	c.Object = object
	return &c
}

// At adds a position in the SQL text, unless a more exact one is already there.
func (e *Error) At(position int) *Error {
	if e.Position != 0 {
		return e
	}
	c := *e
	c.Position = position
	return &c
}

// From gives any non-nil error a SQLSTATE.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	switch {
	case errors.Is(err, context.Canceled):
		return New(QueryCanceled, "canceling statement due to user request")
	case errors.Is(err, context.DeadlineExceeded):
		return New(QueryCanceled, "canceling statement due to statement timeout")
	}
	return New(InternalError, "%v", err)
}

// Is reports whether err carries the given SQLSTATE.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// Recover turns a panic into an error, so that a bug costs one statement and
// not the process. A panic with an *Error that is no bug, such as a failed read, gives that. Call it as defer sqlerr.Recover(&err).
func Recover(err *error) {
	cause := recover()
	if e, ok := cause.(*Error); ok && e.Code != InternalError {
		*err = e
	} else if cause != nil {
		*err = Bug("%v", cause).WithDetail("%s", debug.Stack())
	}
}
