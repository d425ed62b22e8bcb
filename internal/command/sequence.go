package command

import (
	"cmp"
	"crypto/rand"
	"math"
	"slices"
	"sync"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

// Sequences is what a connection remembers for currval and lastval. The zero value is ready for use.
type Sequences struct {
	mutex   sync.Mutex
	current map[catalog.OID]int64
	last    catalog.OID // The sequence of the last nextval.
}

// Function returns a function.Context's Sequence, for one statement. It is safe for concurrent use.
func (s *Sequences) Function(cat *catalog.Catalog) func(operation, name string, value int64, isCalled bool) (int64, error) {
	var known map[string]*catalog.Relation
	return func(operation, name string, value int64, isCalled bool) (_ int64, err error) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if operation == "lastval" {
			if value, found := s.current[s.last]; found && cat.ByOID(s.last) != nil {
				return value, checkSequence(cat, "currval", cat.ByOID(s.last))
			}
			return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
		}
		sequence := known[name]
		if sequence == nil {
			if sequence, err = sequenceNamed(cat, name); err != nil {
				return 0, err
			}
			if known == nil {
				known = map[string]*catalog.Relation{}
			}
			known[name] = sequence
		}
		if !cat.User.IsAdmin {
			if err := checkSequence(cat, operation, sequence); err != nil {
				return 0, err
			}
		}
		value, err = s.run(operation, sequence, value, isCalled)
		if err == nil && operation != "currval" && cat.OnAdvance != nil {
			cat.OnAdvance(sequence.Counter)
		}
		return value, err
	}
}

var sequenceRights = map[string]catalog.Privilege{
	"nextval": catalog.Usage | catalog.Update, "currval": catalog.Usage | catalog.Select, "setval": catalog.Update,
}

// checkSequence refuses an operation to a user without the right. Whoever may write an identity column may draw its values.
func checkSequence(cat *catalog.Catalog, operation string, sequence *catalog.Relation) error {
	err := sequence.Check(cat.User, sequenceRights[operation])
	if err == nil || operation != "nextval" {
		return err
	}
	feeds := func(c catalog.Column) bool { return c.Sequence == sequence.OID && isIdentity(&c) }
	if table := cat.ByOID(sequence.Owner); table != nil && slices.ContainsFunc(table.Columns, feeds) {
		return table.Check(cat.User, catalog.Insert|catalog.Update)
	}
	return err
}

func (s *Sequences) run(operation string, sequence *catalog.Relation, value int64, isCalled bool) (_ int64, err error) {
	switch operation {
	case "currval":
		if value, found := s.current[sequence.OID]; found {
			return value, nil
		}
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "currval of sequence %q is not yet defined in this session", sequence.Name)
	case "nextval":
		if value, err = sequence.Counter.Next(sequence.Name); err != nil {
			return 0, err
		}
		s.last = sequence.OID
	default:
		if err := sequence.Counter.Set(sequence.Name, value, isCalled); err != nil || !isCalled {
			return value, err
		}
	}
	if s.current == nil {
		s.current = map[catalog.OID]int64{}
	}
	s.current[sequence.OID] = value
	return value, nil
}

// sequenceNamed finds a sequence by a name that is written as in SQL.
func sequenceNamed(cat *catalog.Catalog, text string) (*catalog.Relation, error) {
	parts := splitName(text)
	if len(parts) == 0 || len(parts) > 3 {
		return nil, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
	}
	found, err := cat.Resolve(nameOf(parts))
	if err == nil && found.Kind != catalog.Sequence {
		return nil, errNotA(catalog.Sequence, found)
	}
	return found, err
}

func (s *Session) createSequence(c *ast.CreateSequence) error {
	sequence, err := s.newRelation(catalog.Sequence, c.Name, c.Temporary, c.IfNotExists)
	if sequence == nil {
		return err
	}
	t := vector.Int8.Type()
	if c.Options.Type != nil {
		if t, err = bind.Type(c.Options.Type); err != nil {
			return err
		}
	}
	if sequence.Counter, err = newCounter(t, c.Options, "sequence type"); err != nil {
		return err
	}
	if path := c.Options.OwnedBy; path != nil {
		if err := s.setOwner(sequence, path); err != nil {
			return err
		}
	}
	s.Catalog.Put(sequence)
	return nil
}

func (s *Session) setOwner(sequence *catalog.Relation, path []string) error {
	last := len(path) - 1
	if last < 1 || last > 3 {
		return sqlerr.New(sqlerr.SyntaxError, "invalid OWNED BY option").WithHint("Specify OWNED BY table.column or OWNED BY NONE.")
	}
	table, err := s.Catalog.Resolve(nameOf(path[:last]))
	if err != nil {
		return err
	}
	i, err := columnOf(table, path[last])
	if err != nil {
		return err
	}
	if isSink(table) {
		return errNotA(catalog.Table, table)
	}
	if table.Schema != sequence.Schema {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	}
	if table.Access.OwnerOID() != sequence.Access.OwnerOID() {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "sequence must have same owner as table it is linked to")
	}
	sequence.Owner, sequence.OwnerColumn = table.OID, table.Columns[i].Number
	s.Catalog.Lean(sequence.OID, table.OID)
	return nil
}

var greatestOf = map[vector.Kind]int64{vector.Int2: math.MaxInt16, vector.Int4: math.MaxInt32, vector.Int8: math.MaxInt64}

func newCounter(t vector.Type, options ast.SequenceOptions, what string) (*catalog.Counter, error) {
	invalid := func(format string, args ...any) (*catalog.Counter, error) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
	}
	greatest, isInteger := greatestOf[t.Kind]
	if !isInteger {
		return invalid("%s must be smallint, integer, or bigint", what)
	}
	given := func(option *int64, otherwise int64) int64 { return *cmp.Or(option, &otherwise) }
	c := &catalog.Counter{ID: rand.Text(), Increment: given(options.Increment, 1), Cycle: options.Cycle}
	if c.Increment > 0 {
		c.Min, c.Max = given(options.Min, 1), given(options.Max, greatest)
		c.Start = given(options.Start, c.Min)
	} else {
		c.Min, c.Max = given(options.Min, -greatest-1), given(options.Max, -1)
		c.Start = given(options.Start, c.Max)
	}
	switch {
	case c.Increment == 0:
		return invalid("INCREMENT must not be zero")
	case c.Max > greatest:
		return invalid("MAXVALUE (%d) is out of range for sequence data type %s", c.Max, t.Name())
	case c.Min < -greatest-1:
		return invalid("MINVALUE (%d) is out of range for sequence data type %s", c.Min, t.Name())
	case c.Min >= c.Max:
		return invalid("MINVALUE (%d) must be less than MAXVALUE (%d)", c.Min, c.Max)
	case c.Start < c.Min:
		return invalid("START value (%d) cannot be less than MINVALUE (%d)", c.Start, c.Min)
	case c.Start > c.Max:
		return invalid("START value (%d) cannot be greater than MAXVALUE (%d)", c.Start, c.Max)
	}
	return c, nil
}

// addSequence gives a serial or identity column a sequence of its own.
func (s *Session) addSequence(table *catalog.Relation, column *catalog.Column, counter *catalog.Counter) (err error) {
	sequence := &catalog.Relation{
		OID: s.NewOID(), Schema: table.Schema, Name: s.freeName(table, []string{column.Name}, "seq"), Kind: catalog.Sequence,
		Owner: table.OID, OwnerColumn: column.Number, Counter: counter, Access: catalog.Access{Role: table.Access.Role},
	}
	s.Catalog.Put(sequence)
	if column.Sequence = sequence.OID; column.Identity == ast.Serial {
		column.Default, err = nextValueOf(sequence)
	}
	return err
}

// nextValueOf returns the default that draws from a sequence, as PostgreSQL shows it.
func nextValueOf(sequence *catalog.Relation) (*ast.StoredExpr, error) {
	name := sql.QuoteName(sequence.Name)
	if sequence.Schema != catalog.PublicSchema && !sequence.IsTemporary() {
		name = qualified(sequence)
	}
	return parseStored("nextval(" + sql.QuoteString(name) + "::regclass)")
}

// sequenceArgument returns the name in nextval('name').
func sequenceArgument(e ast.Expr) (name string, found bool) {
	call, isCall := e.(*ast.Call)
	if !isCall || call.Name != "nextval" || len(call.Args) != 1 {
		return "", false
	}
	arg := call.Args[0]
	if cast, isCast := arg.(*ast.Cast); isCast {
		arg = cast.Arg
	}
	if literal, isLiteral := arg.(*ast.Literal); isLiteral && literal.Kind == ast.String {
		return literal.Text, true
	}
	return "", false
}

// drawsFrom reports whether a column's identity or default uses a sequence.
func drawsFrom(cat *catalog.Catalog, column *catalog.Column, sequence catalog.OID) (draws bool) {
	if column.Sequence != 0 || column.Default == nil {
		return column.Sequence == sequence
	}
	ast.Walk(column.Default.Expr, func(e ast.Expr) bool {
		if name, found := sequenceArgument(e); found {
			named, err := sequenceNamed(cat, name)
			draws = draws || err == nil && named.OID == sequence
		}
		return true
	})
	return draws
}
