// Package differential holds the tests that put random statements to both FlowSQL and PostgreSQL 15,
// and demand the same columns, rows and SQLSTATEs.
//
// The tests start a PostgreSQL of their own, on a socket in a temporary directory. Where none is
// installed they are skipped, unless FLOWSQL_REQUIRE_POSTGRES is set. The default run is short and
// always the same. For a longer one, or to try statements of your own:
//
//	go test ./internal/differential -seed 7 -statements 50000
//	go test ./internal/differential -run /Script -script my.sql
//
// A difference is reported with its statement, which reads the tables of testdata/tables.sql.
package differential
