package pgwire

import (
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// errStalePlan has PostgreSQL's words and routine, by which drivers know to prepare the statement again.
var errStalePlan = sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")

// source is a statement with the text that it was parsed from.
type source struct {
	statement *flowsql.Statement
	text      string
}

// locate turns an error's position from bytes of text into characters, or drops it if it is not in text.
func locate(err error, text string) error {
	if err == nil || sqlerr.From(err).Position == 0 {
		return err
	}
	located := *sqlerr.From(err)
	if offset := located.Position - 1; text == "" || offset > len(text) {
		located.Position = 0
	} else {
		located.Position = utf8.RuneCountInString(text[:offset]) + 1
	}
	return &located
}

// response takes an error whose position is in characters.
func response(severity string, e *sqlerr.Error) *pgproto3.ErrorResponse {
	r := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code), Position: int32(e.Position),
		Message: cString(e.Message), Detail: cString(e.Detail), Hint: cString(e.Hint), Where: cString(e.Where),
		SchemaName: e.Object.Schema, TableName: e.Object.Table, ColumnName: cString(e.Object.Column), ConstraintName: cString(e.Object.Constraint),
	}
	if e.Code == errStalePlan.Code && e.Message == errStalePlan.Message {
		r.Routine = "RevalidateCachedQuery"
	}
	return r
}

// cString replaces what may have come from a file, and would end a message's field early or trip the client's decoder.
func cString(text string) string {
	const replacement = string(utf8.RuneError)
	return strings.ReplaceAll(strings.ToValidUTF8(text, replacement), "\x00", replacement)
}

// sendNotice flushes, since the statement may then wait for ever.
func (s *session) sendNotice(notice *sqlerr.Error) {
	severity := "WARNING"
	if strings.HasPrefix(string(notice.Code), "00") {
		severity = "NOTICE"
	}
	r := response(severity, notice)
	r.Position = 0
	s.out.send((*pgproto3.NoticeResponse)(r))
	s.out.flush()
}

// sendFatal tells the client why its connection ends.
func (s *session) sendFatal(cause error) (err error) {
	defer sqlerr.Recover(&err)
	if !isGone(cause) {
		s.out.send(response("FATAL", sqlerr.From(cause)))
	}
	s.out.flush()
	return s.out.err
}
