package pgwire

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgbinary"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// extended answers a message of the extended query protocol.
func (s *session) extended(message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		return locate(s.parse(m), m.Query)
	case *pgproto3.Bind:
		return s.bind(m)
	case *pgproto3.Describe:
		return s.describe(m)
	case *pgproto3.Execute:
		return s.execute(m, false)
	case lastExecute:
		return s.execute(m.Execute, true)
	case *pgproto3.Close:
		return s.close(m)
	}
	return sqlerr.Bug("%T is not part of an extended query", message)
}

func (s *session) parse(m *pgproto3.Parse) error {
	if m.Name == "" {
		s.conn.Deallocate("") // Even if the new one fails.
	}
	statements, err := s.conn.Parse(m.Query)
	if err != nil {
		return err
	}
	if len(statements) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	s.lastParsed = source{text: m.Query}
	if len(statements) == 1 {
		s.lastParsed.statement = statements[0]
	}
	types := make([]vector.Type, len(m.ParameterOIDs))
	for i, oid := range m.ParameterOIDs {
		var known bool
		if types[i], known = vector.TypeOfOID(oid); !known && oid != 0 {
			return sqlerr.Unsupported("the type with OID %d, given for parameter $%d,", oid, i+1).
				WithHint("Leave the parameter's type unspecified, or send it as text.")
		}
	}
	if _, err := s.conn.Prepare(m.Name, s.lastParsed.statement, types); err != nil {
		return err
	}
	s.out.send(&pgproto3.ParseComplete{})
	return nil
}

func (s *session) bind(m *pgproto3.Bind) error {
	prepared, err := s.conn.Prepared(m.PreparedStatement)
	if err != nil {
		return err
	}
	if err := s.conn.CheckUsable(prepared.Statement); err != nil {
		return err
	}
	if err := s.makeRoomForPortal(m.DestinationPortal); err != nil {
		return err
	}
	params, err := s.readParameters(m, prepared.Params)
	if err != nil {
		return err
	}
	if prepared.Columns != nil {
		if err := formats(m.ResultFormatCodes).check(len(prepared.Columns), "result"); err != nil {
			return err
		}
	}
	p := newPortal(s.ctx, prepared.Statement)
	p.params, p.prepared, p.formats = params, prepared, m.ResultFormatCodes
	s.portals[m.DestinationPortal] = p
	s.out.send(&pgproto3.BindComplete{})
	return nil
}

func (s *session) makeRoomForPortal(name string) error {
	switch {
	case name == "":
		s.closePortal("")
	case s.portals[name] != nil, s.conn.CursorColumns(name) != nil:
		return sqlerr.New(sqlerr.DuplicateCursor, `portal "%s" already exists`, name)
	case len(s.portals) >= maxPortals:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a connection can have at most %d portals", maxPortals).
			WithHint("Close those that are no longer needed, or end the transaction.")
	}
	return nil
}

func (s *session) readParameters(m *pgproto3.Bind, types []vector.Type) ([]*vector.Vector, error) {
	if len(m.Parameters) != len(types) {
		return nil, violation(`bind message supplies %d parameters, but prepared statement "%s" requires %d`,
			len(m.Parameters), m.PreparedStatement, len(types))
	}
	codes := formats(m.ParameterFormatCodes)
	if err := codes.check(len(types), "parameter"); err != nil {
		return nil, err
	}
	params := make([]*vector.Vector, len(types))
	for i, data := range m.Parameters {
		// A parameter has no length or precision; those of a column apply when it is assigned.
		t := types[i].Unconstrained()
		value := vector.NewBuilder(t)
		var err error
		switch {
		case data == nil:
			value.AppendNull()
		case codes.of(i) == pgproto3.BinaryFormat:
			err = pgbinary.NewParser(t)(data, value)
		default:
			err = pgtext.NewParser(t, s.conn.Zone())(data, value)
		}
		if err != nil {
			return nil, sqlerr.From(err).In("parameter $%d", i+1)
		}
		params[i] = value.Vector()
	}
	return params, nil
}

func (s *session) describe(m *pgproto3.Describe) error {
	switch m.ObjectType {
	case 'S':
		return s.describeStatement(m.Name)
	case 'P':
		if p := s.portals[m.Name]; p != nil {
			return s.describeRows(p.prepared.Columns, p.formats)
		}
		if columns := s.conn.CursorColumns(m.Name); columns != nil {
			return s.describeRows(columns, nil)
		}
		return noPortal(m.Name)
	}
	return violation("invalid DESCRIBE message subtype %d", m.ObjectType)
}

func (s *session) describeStatement(name string) error {
	prepared, err := s.conn.Prepared(name)
	if err != nil {
		return err
	}
	if prepared.Columns != nil && s.conn.Status() == flowsql.Failed {
		return flowsql.ErrAborted
	}
	oids := make([]uint32, len(prepared.Params))
	for i, t := range prepared.Params {
		oids[i] = pgbinary.OID(t)
	}
	s.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
	return s.describeRows(prepared.Columns, nil)
}

func (s *session) describeRows(columns []vector.Field, codes formats) error {
	switch {
	case columns == nil:
		s.out.send(&pgproto3.NoData{})
	case s.conn.Status() == flowsql.Failed:
		return flowsql.ErrAborted
	default:
		s.out.send(rowDescription(columns, codes))
	}
	return nil
}

// execute runs a portal. All that run up to the next Sync are one transaction.
func (s *session) execute(m *pgproto3.Execute, isLast bool) error {
	p := s.portals[m.Portal]
	switch {
	case p == nil:
		return s.executeCursor(m)
	case p.statement == nil:
		s.out.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case s.conn.Status() == flowsql.Failed && p.state != unstarted:
		return flowsql.ErrAborted
	case p.state == failed, p.state == done && p.prepared.Columns == nil:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, m.Portal)
	}
	// A lone write needs no group, and the engine can then try it again after a conflict.
	// One that returns rows must not commit before its columns have been checked.
	if !isLast || p.prepared.Columns != nil {
		s.beginGroup()
	}
	s.interrupt.Store(&p.cancel)
	defer s.interrupt.Store(nil)
	limit := noLimit
	if p.prepared.Columns != nil {
		limit = rowLimit(m)
	}
	// Only the latest text is kept: an older statement has passed the checks that give a position.
	text := ""
	if p.statement == s.lastParsed.statement {
		text = s.lastParsed.text
	}
	return locate(s.runPortal(p, limit), text)
}

func rowLimit(m *pgproto3.Execute) int {
	if rows := int32(m.MaxRows); rows > 0 {
		return int(rows)
	}
	return noLimit
}

// executeCursor serves a cursor that DECLARE made, which is a portal too. Its rows are those of a FETCH.
func (s *session) executeCursor(m *pgproto3.Execute) error {
	columns, count := s.conn.CursorColumns(m.Portal), "ALL"
	if columns == nil {
		return noPortal(m.Portal)
	}
	if rowLimit(m) != noLimit {
		count = strconv.Itoa(rowLimit(m))
	}
	statements, err := s.conn.Parse("FETCH " + count + " FROM " + sql.QuoteName(m.Portal))
	if err != nil {
		return locate(err, "")
	}
	p := newPortal(s.ctx, statements[0])
	defer p.close()
	p.prepared = &flowsql.Prepared{Columns: columns}
	s.beginGroup()
	s.interrupt.Store(&p.cancel)
	defer s.interrupt.Store(nil)
	err = s.runPortal(p, rowLimit(m))
	s.heldTag = strings.Replace(s.heldTag, "FETCH", "SELECT", 1)
	return locate(err, "")
}

func (s *session) close(m *pgproto3.Close) error {
	switch m.ObjectType {
	case 'S':
		s.conn.Deallocate(m.Name)
	case 'P':
		s.closePortal(m.Name)
		s.conn.CloseCursor(m.Name)
	default:
		return violation("invalid CLOSE message subtype %d", m.ObjectType)
	}
	s.out.send(&pgproto3.CloseComplete{})
	return nil
}

func noPortal(name string) error {
	return sqlerr.New(sqlerr.InvalidCursorName, `portal "%s" does not exist`, name)
}

// formats are a Bind message's codes for its values: none for all text, one for all, or one for each.
type formats []int16

func (f formats) of(i int) int16 {
	switch len(f) {
	case 0:
		return pgproto3.TextFormat
	case 1:
		return f[0]
	}
	return f[i]
}

func (f formats) check(values int, kind string) error {
	if len(f) > 1 && len(f) != values {
		return violation("bind message has %d %s formats for %d values", len(f), kind, values)
	}
	isUnknown := func(code int16) bool { return code != pgproto3.TextFormat && code != pgproto3.BinaryFormat }
	if i := slices.IndexFunc(f, isUnknown); i >= 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", f[i])
	}
	return nil
}
