// Package manual has only tests: of the examples and links in the Markdown files, and that docs/functions.md is current.
//
//	go test ./internal/manual -run Examples/streaming.md
//
// The sql blocks of README.md and of each page in docs/ run in order, as one script for each page. It has a fresh
// engine, and a scratch directory with a copy of examples/. Syntax that is not meant to run goes in a text block.
//
// A block without a language, directly after an sql block, must be what flowsql -f prints for that. It may leave out blank
// lines, counts of rows, command tags, notices, and an error's lines after the first. A line "..." stands for any lines.
// An error ends its block, and fails the test unless it is shown.
//
// A continuous query gives the rows that it has emitted so far, and stops. Under COPY those are not printed.
//
// No outside system is reached. A statement with a URL, or with a connector other than file and generator, is treated so:
//
//   - CREATE TABLE and CREATE STREAM have their options checked by the connector, and make an empty stored relation.
//     If they declare no columns, a setup must have made that relation.
//   - CREATE SINK has its query run, and its options checked.
//   - Any other is only parsed.
//
// Three kinds of comment, each at the start of a line, give a page what its reader need not see:
//
//	<!-- setup
//	SQL, or commands of the shell such as \i examples/scores.sql
//	-->
//
//	<!-- file trips/monday.csv
//	its content
//	-->
//
//	<!-- parse only: why the next sql block cannot run -->
package manual
