package connector

import (
	"errors"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Error is an error with a SQLSTATE, and perhaps a hint. Any other is shown as an internal error.
type Error = sqlerr.Error

// Code is a SQLSTATE.
type Code = sqlerr.Code

// The SQLSTATEs that connectors mostly need.
const (
	BadOption    = sqlerr.InvalidParameterValue
	BadData      = sqlerr.DataException
	NotFound     = sqlerr.UndefinedObject
	Unreachable  = sqlerr.ConnectionFailure
	Denied       = sqlerr.InvalidAuthorization
	NotReady     = sqlerr.ObjectNotInPrerequisiteState
	NotSupported = sqlerr.FeatureNotSupported
)

// Errorf returns an Error. Its message must quote no secret.
func Errorf(code Code, format string, args ...any) *Error { return sqlerr.New(code, format, args...) }

// Describe returns the Error within err, or else one with its text.
func Describe(err error) *Error { return sqlerr.From(err) }

// Permanent marks an error that trying again cannot cure, such as a row that the system cannot hold.
type Permanent struct{ Cause error }

func (p Permanent) Error() string { return p.Cause.Error() }
func (p Permanent) Unwrap() error { return p.Cause }

// IsPermanent reports whether an error, or one within it, is Permanent.
func IsPermanent(err error) bool {
	_, found := errors.AsType[Permanent](err)
	return found
}
