package flowsql

import (
	"context"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/settings"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// cacheEntries bounds each of a connection's caches. A full one is emptied, which costs less than keeping an order.
const cacheEntries = 128

func remember[K comparable, V any](cache map[K]V, key K, value V) {
	if len(cache) >= cacheEntries {
		clear(cache)
	}
	cache[key] = value
}

// pointRead is a compiled point read, with all that its binding depended on.
type pointRead struct {
	reader  *exec.PointReader
	context *function.Context
	columns []vector.Field

	definitions storage.Version
	settings    *settings.Settings
	user        catalog.Role
	params      []vector.Type
	declared    *[]vector.Type // Types from which Prepare has inferred params, if it has.
}

// answerQuery is startQuery for a caller that needs only the rows, which a point read gives without a flow.
func (c *Conn) answerQuery(ctx context.Context, syntax *ast.Query, params *bind.Params) (*Result, error) {
	if syntax.Emit != nil {
		return c.startQuery(ctx, syntax, params)
	}
	if kept := c.keptPointRead(syntax); kept != nil && sameTypes(kept.params, params.Types) {
		if result := c.runPointRead(ctx, kept, params.Values); result != nil {
			return result, nil
		}
	}
	env, bound, columns, err := c.bindQuery(ctx, syntax, params)
	if err != nil {
		return nil, err
	}
	if read := c.compilePointRead(env, bound, columns, nil); read != nil {
		if result := c.runPointRead(ctx, read, nil); result != nil {
			switch {
			case bound.HoldsOnce:
			case len(params.Types) > 0:
				c.keepPointRead(ctx, syntax, params.Types)
			default:
				c.keepTemplate(ctx, syntax.SQL())
			}
			return result, nil
		}
	}
	return c.startBound(env, bound, columns, syntax)
}

// compilePointRead returns nil for any other query.
func (c *Conn) compilePointRead(env *bind.Env, bound *bind.Bound, columns []vector.Field, params []vector.Type) *pointRead {
	read := planner.AsPointRead(bound, params)
	if read == nil {
		return nil
	}
	own := *env.Context
	own.Sequence, own.Session = nil, nil // They would keep the snapshot alive.
	reader, err := exec.NewPointReader(read, &own)
	if err != nil {
		return nil
	}
	return &pointRead{
		reader: reader, context: &own, columns: columns,
		definitions: env.Catalog.Txn.Version(), settings: c.settings, user: env.Catalog.User, params: params,
	}
}

// keepPointRead caches a query that was a point read for one set of values, if it is one for all.
func (c *Conn) keepPointRead(ctx context.Context, syntax *ast.Query, types []vector.Type) {
	if slices.ContainsFunc(types, isUnknown) {
		return
	}
	env, bound, columns, err := c.bindQuery(ctx, syntax, &bind.Params{Types: types})
	if err != nil || bound.HoldsOnce {
		return
	}
	if read := c.compilePointRead(env, bound, columns, types); read != nil {
		remember[ast.Statement](c.pointReads, syntax, read)
	}
}

// keptPointRead returns the query's cached point read, if binding it now would give the same, or else nil.
func (c *Conn) keptPointRead(syntax ast.Statement) *pointRead {
	read := c.pointReads[syntax]
	if read == nil || read.settings != c.settings || read.definitions != c.txn.snapshot(c.engine).Version() {
		return nil
	}
	// A snapshot that outlasts a statement does not show a later ALTER or DROP USER.
	if c.login.OID != catalog.AdminOID && (c.txn.isExplicit || c.txn.hasWrites()) && c.catalog().User != read.user {
		return nil
	}
	return read
}

// runPointRead returns nil in place of any error, so that the query's flow decides whether there is one.
func (c *Conn) runPointRead(ctx context.Context, read *pointRead, values []*vector.Vector) *Result {
	if ctx.Err() != nil || c.engine.failureAmong([]storage.TableID{read.reader.Relation.Storage}) != nil {
		return nil
	}
	read.context.Now, read.context.Done = c.txn.startedAt, ctx.Done()
	row, err := read.reader.Run(c.txn.snapshot(c.engine), values)
	if err != nil {
		return nil
	}
	result := resultOf("SELECT", read.columns, row)
	result.isCounted = true
	return result
}

func isUnknown(t vector.Type) bool { return t.Kind == vector.Unknown }

func sameTypes(a, b []vector.Type) bool { return slices.EqualFunc(a, b, vector.Type.Equal) }
