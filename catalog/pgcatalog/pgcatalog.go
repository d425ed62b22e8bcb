// Package pgcatalog shows the catalog as PostgreSQL's clients expect it: the relations of pg_catalog and
// information_schema, and the functions that go with them. They are ordinary sources and kernels,
// so any SQL works on them, and nothing looks at a query's text.
//
// Both compute their answers from the Session in the statement's function.Context.
package pgcatalog

import (
	"fmt"
	"hash/fnv"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/function"
)

// Session is what a statement sees of the engine. Any of its workers may use it.
type Session struct {
	Catalog *catalog.Catalog // Frozen, as it was when the statement began.
	Login   catalog.Role     // Who connected. The Catalog has the user whose rights apply.
	PID     uint32
	Server  Server

	survey survey
}

func sessionOf(ctx *function.Context) (*Session, error) {
	if s, ok := ctx.Session.(*Session); ok {
		return s, nil
	}
	return nil, sqlerr.Unsupported("reading the catalog in a continuous query")
}

// The OIDs that PostgreSQL fixes, and clients may know by heart.
const (
	databaseOID      = 5
	heapOID          = 2
	defaultCollation = 100
	classCatalog     = 1259
	procCatalog      = 1255
	schemaCatalog    = 2615
	checksCatalog    = 2606
)

// derivedOID numbers an object that the catalog knows only by name. The range is far above the relations'.
func derivedOID(parts ...any) int64 {
	hash := fnv.New32a()
	_, _ = fmt.Fprintln(hash, parts...) // A hash takes everything.
	return int64(hash.Sum32()>>2 | 1<<30)
}
