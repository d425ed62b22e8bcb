package ast

// Walk calls visit on e and then, if visit returned true, walks the expressions
// directly inside e. It visits a subquery's Left but does not enter its Query.
// A nil e is skipped.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	switch e := e.(type) {
	case *Operator:
		walkAll(visit, e.Left, e.Right)
	case *Logic:
		walkAll(visit, e.Args...)
	case *Not:
		Walk(e.Arg, visit)
	case *Is:
		Walk(e.Arg, visit)
	case *IsDistinct:
		walkAll(visit, e.Left, e.Right)
	case *Between:
		walkAll(visit, e.Arg, e.Low, e.High)
	case *InList:
		Walk(e.Arg, visit)
		walkAll(visit, e.List...)
	case *Quantified:
		walkAll(visit, e.Left, e.Array)
	case *Subquery:
		Walk(e.Left, visit)
	case *Case:
		Walk(e.Arg, visit)
		for _, when := range e.Whens {
			walkAll(visit, when.Cond, when.Result)
		}
		Walk(e.Else, visit)
	case *Cast:
		Walk(e.Arg, visit)
	case *Call:
		walkCall(visit, e)
	case *Array:
		walkAll(visit, e.Elements...)
	case *Row:
		walkAll(visit, e.Fields...)
	case *Subscript:
		Walk(e.Arg, visit)
		for _, index := range e.Indexes {
			walkAll(visit, index.Lower, index.Upper)
		}
	case *Field:
		Walk(e.Arg, visit)
	case *Collate:
		Walk(e.Arg, visit)
	case *GroupingSet:
		walkAll(visit, e.Items...)
	}
}

func walkAll(visit func(Expr) bool, list ...Expr) {
	for _, e := range list {
		Walk(e, visit)
	}
}

func walkCall(visit func(Expr) bool, call *Call) {
	walkAll(visit, call.Args...)
	walkKeys(visit, call.OrderBy)
	Walk(call.Filter, visit)
	if w := call.Over; w != nil {
		walkAll(visit, w.PartitionBy...)
		walkKeys(visit, w.OrderBy)
		if w.Frame != nil {
			walkAll(visit, w.Frame.Start.Offset, w.Frame.End.Offset)
		}
	}
}

func walkKeys(visit func(Expr) bool, keys []SortKey) {
	for _, key := range keys {
		Walk(key.Expr, visit)
	}
}
