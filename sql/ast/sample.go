package ast

// Sample is TABLESAMPLE Method (Args) [REPEATABLE (Seed)].
type Sample struct {
	Pos
	Method Name
	Args   []Expr
	Seed   Expr
}
