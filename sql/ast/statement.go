package ast

// Statement is one SQL command: a *Query, or any other struct that embeds Source.
type Statement interface {
	Node
	// SQL returns the statement as written, without a semicolon or its secrets.
	SQL() string
	// Origin returns the embedded Source, for the parser to fill.
	Origin() *Source
}

// Source is where a statement starts and how it was written.
type Source struct {
	Pos
	Text string
}

// SQL returns the text.
func (s *Source) SQL() string { return s.Text }

// Origin returns s.
func (s *Source) Origin() *Source { return s }

// Option is an entry of an option list, such as WITH (format = 'csv').
type Option struct {
	Pos
	Name  string   // Folded as a name; dots are kept.
	Value string   // A string's value, a number's text, a folded word or "*"; "true" if none was written.
	List  []string // Set in place of Value by a list in parentheses.
}

// Ident is a column's name, with its place.
type Ident struct {
	Pos
	Name string
}

// Insert is INSERT.
type Insert struct {
	Source
	With       *With
	Table      Name
	Alias      string
	Columns    []Ident
	Overriding string // "system", "user" or empty.
	Query      *Query // Nil for DEFAULT VALUES.
	OnConflict *OnConflict
	Returning  []Target
}

// OnConflict is INSERT's ON CONFLICT clause.
type OnConflict struct {
	Pos
	Keys       []Expr // ON CONFLICT (Keys) [WHERE KeysWhere]
	KeysWhere  Expr
	Constraint string       // ON CONFLICT ON CONSTRAINT name
	Set        []Assignment // Nil for DO NOTHING.
	Where      Expr
}

// Assignment is an item of SET. The parser splits (a, b) = (1, 2) into one for
// each column, so there are several Columns only if Value is a scalar *Subquery.
type Assignment struct {
	Columns []Ident
	Indexes []Index // a[1] = ...
	Value   Expr
}

// Update is UPDATE.
type Update struct {
	Source
	With      *With
	Table     Name
	Alias     string
	Set       []Assignment
	From      []TableRef
	Where     Expr
	Returning []Target
}

// Delete is DELETE.
type Delete struct {
	Source
	With      *With
	Table     Name
	Alias     string
	Using     []TableRef
	Where     Expr
	Returning []Target
}

// Truncate is TRUNCATE.
type Truncate struct {
	Source
	Tables          []Name
	RestartIdentity bool
	Cascade         bool
}

// Copy is COPY. Options in the old syntax arrive under their new names, so CSV
// is format csv and FORCE QUOTE is force_quote.
type Copy struct {
	Source
	Table   Name
	Columns []Ident
	Query   Statement // In place of Table: a *Query, *Insert, *Update or *Delete.
	From    bool
	Path    string // Empty for STDIN and STDOUT.
	Options []Option
	Where   Expr
}

// Explain is EXPLAIN. The bare words ANALYZE and VERBOSE arrive as Options too.
type Explain struct {
	Source
	Options   []Option
	Statement Statement
}

// Declare is DECLARE ... CURSOR.
type Declare struct {
	Source
	Name                 string
	Binary, Scroll, Hold bool
	Query                *Query
}

// FetchDirection tells how a Fetch moves.
type FetchDirection uint8

// The directions. NEXT is Forward 1, PRIOR Backward 1, FIRST Absolute 1 and LAST Absolute -1.
const (
	Forward FetchDirection = iota
	Backward
	Absolute
	Relative
)

// Fetch is FETCH or MOVE.
type Fetch struct {
	Source
	Move      bool
	Cursor    string
	Direction FetchDirection
	Count     int64 // May be zero or negative.
	All       bool  // In place of Count.
	Options   []Option
}

// Close is CLOSE.
type Close struct {
	Source
	Cursor string // Empty for ALL.
}

// Prepare is PREPARE.
type Prepare struct {
	Source
	Name      string
	Types     []*TypeName
	Statement Statement
}

// Execute is EXECUTE.
type Execute struct {
	Source
	Name string
	Args []Expr
}

// Deallocate is DEALLOCATE.
type Deallocate struct {
	Source
	Name string // Empty for ALL.
}

// TransactionKind tells the transaction commands apart.
type TransactionKind uint8

// The transaction commands.
const (
	Begin            TransactionKind = iota
	StartTransaction                 // Begin, but for its command tag.
	Commit                           // Also END.
	Rollback                         // Also ABORT.
	Savepoint
	Release
	RollbackTo
)

// Transaction starts, ends or marks a transaction.
type Transaction struct {
	Source
	Kind      TransactionKind
	Savepoint string
	Chain     bool      // AND CHAIN
	Modes     []Setting // For Begin and StartTransaction, as for SET TRANSACTION.
}

// Setting gives a configuration parameter a value.
type Setting struct {
	Name   string   // In lower case.
	Values []string // The items between commas, each as Option.Value has it; nil for DEFAULT.
}

// Set is SET. Its special forms arrive as the parameters that they stand for:
// TIME ZONE is timezone (an interval arrives as "INTERVAL '...'"), NAMES is
// client_encoding, SCHEMA is search_path, ROLE is role and SESSION AUTHORIZATION is
// session_authorization. SET TRANSACTION is Local and sets transaction_isolation
// ("read committed" and so on), transaction_read_only and transaction_deferrable
// ("on" or "off"); SESSION CHARACTERISTICS puts default_ before those names.
type Set struct {
	Source
	Local    bool
	Settings []Setting
}

// Reset is RESET.
type Reset struct {
	Source
	Name string // As in Setting; "all" for ALL.
}

// Show is SHOW with a parameter's name, or with "all", "tables", "streams",
// "views", "sinks" or "queries".
type Show struct {
	Source
	Name string // As in Setting.
}

// ShowCreate is SHOW CREATE.
type ShowCreate struct {
	Source
	Name Name
}

// Discard is DISCARD.
type Discard struct {
	Source
	What string // "ALL", "PLANS", "SEQUENCES" or "TEMP".
}

// Analyze is ANALYZE or VACUUM. Their options and column lists are dropped.
type Analyze struct {
	Source
	Vacuum bool
	Tables []Name
}

// Unlisten is UNLISTEN.
type Unlisten struct {
	Source
	Channel string // Empty for *.
}

// AdvanceWatermark is ADVANCE WATERMARK FOR Stream TO To.
type AdvanceWatermark struct {
	Source
	Stream Name
	To     Expr
}

// AdvanceClock is ADVANCE CLOCK TO To.
type AdvanceClock struct {
	Source
	To Expr
}

// Checkpoint is CHECKPOINT.
type Checkpoint struct{ Source }

// Backup is BACKUP.
type Backup struct{ Source }
