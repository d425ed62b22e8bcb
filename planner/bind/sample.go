package bind

import (
	"cmp"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// sampled applies TABLESAMPLE, if there is one, to the rows of a relation. There are no pages
// for SYSTEM to pick, so both methods draw a number for each row.
func (b *binder) sampled(rows *plan.Node, sample *ast.Sample) *plan.Node {
	if sample == nil {
		return rows
	}
	read, isRead := rows.Op.(*plan.Read)
	switch method := sample.Method; {
	case method.Name != "system" && method.Name != "bernoulli" || cmp.Or(method.Schema, catalog.PostgresSchema) != catalog.PostgresSchema:
		refusef(sample, sqlerr.UndefinedObject, "tablesample method %s does not exist", method)
	case len(sample.Args) != 1:
		refusef(sample, sqlerr.InvalidTablesampleArgument, "tablesample method %s requires 1 argument, not %d", method, len(sample.Args))
	case !isRead:
		refuse(sample, sqlerr.Unsupported("TABLESAMPLE on a materialized view that its transaction has yet to fill"))
	}
	percent := b.sampleArgument(sample.Args[0], vector.Float4, "TABLESAMPLE", sqlerr.InvalidTablesampleArgument)
	if !(percent >= 0 && percent <= 100) {
		refusef(sample.Args[0], sqlerr.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	}
	draw := b.scalar("random", nil, sample)
	if sample.Seed != nil {
		if read.Relation.Storage == 0 {
			refuse(sample.Seed, sqlerr.Unsupported("REPEATABLE on a relation whose rows are not stored"))
		}
		seed := b.sampleArgument(sample.Seed, vector.Float8, "REPEATABLE", sqlerr.InvalidTablesampleRepeat)
		id := b.columns.New("row_id", bigintType)
		read.Columns, read.Indexes = append(read.Columns, id), append(read.Indexes, storage.RowID)
		draw = b.scalar("seeded_random", []*expr.Expr{expr.Scalar(vector.Float8, seed), id.Ref()}, sample)
	}
	return plan.Where(plan.New(read), b.scalar("<", []*expr.Expr{draw, expr.Scalar(vector.Float8, percent/100)}, sample))
}

// refuseSample is for a view or a WITH query.
func refuseSample(sample *ast.Sample) {
	if sample != nil {
		refusef(sample, sqlerr.FeatureNotSupported, "TABLESAMPLE clause can only be applied to tables and materialized views")
	}
}

func (b *binder) sampleArgument(e ast.Expr, kind vector.Kind, clause string, ifNull sqlerr.Code) float64 {
	bound := b.assign(b.expr(e, place{scope: newScope(nil), clause: clause, noSubqueries: true}), kind.Type(), clause, e)
	value := b.evaluate(b.convert(bound, vector.Float8.Type(), false, e), e)
	if value.IsNull(0) {
		refusef(e, ifNull, "%s parameter cannot be null", clause)
	}
	return vector.At[float64](value, 0)
}
