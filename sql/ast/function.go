package ast

// CreateFunction is CREATE FUNCTION.
type CreateFunction struct {
	Source
	Name      Name
	OrReplace bool
	Params    []FunctionParam
	// Returns is nil for RETURNS TABLE, whose columns are in Table.
	Returns    *TypeName
	Table      []FunctionParam
	ReturnsSet bool
	Volatility string // "immutable", "stable" or "volatile".
	Strict     bool
	// Body is parsed from a text of its own. For RETURN x, that is SELECT x.
	Body     Statement
	IsReturn bool
	// Written is the string after AS, or the expression after RETURN.
	Written string
	// BodyPos is where the body stands in the statement.
	BodyPos Pos
	// Shift, unless escapes make it zero, is what a position in Body lacks of being one in the statement.
	Shift int
}

// InStatement turns a position in Body, or zero, into one in the statement.
func (c *CreateFunction) InStatement(position int) int {
	if position == 0 || c.Shift == 0 {
		return c.BodyPos.Position()
	}
	return position + c.Shift
}

// FunctionParam is a function's parameter, or a column of RETURNS TABLE.
type FunctionParam struct {
	Pos
	Name    string // Empty if none was given.
	Type    *TypeName
	Default *StoredExpr
}

// Signature names a function.
type Signature struct {
	Name      Name
	Params    []FunctionParam
	HasParams bool // Without a list, the name must be that of one function only.
}

// DropFunction is DROP FUNCTION.
type DropFunction struct {
	Source
	Functions []Signature
	IfExists  bool
	Cascade   bool
}

// AlterFunction is ALTER FUNCTION ... OWNER TO.
type AlterFunction struct {
	Source
	Function Signature
	Owner    string
}

// CommentOnFunction is COMMENT ON FUNCTION.
type CommentOnFunction struct {
	Source
	Function Signature
	Comment  string // Empty for NULL, which removes the comment.
}
