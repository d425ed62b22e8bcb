// Package property tests the engine's promises on queries, changes and arrival orders drawn at random:
//
//   - A continuous query adds up to its batch answer, and withdraws no row before adding it.
//   - Panes do not depend on batch size, thread count or how rows are grouped into statements.
//   - A reader sees all materialized views at one commit.
//
// A failure prints a shrunken SQL script that the flowsql command can run. By default the
// tests draw a few cases from a fixed seed. For many cases from a fresh one, run
//
//	go test ./internal/property -long -timeout 0
//
// The flags -rapid.seed and -rapid.checks override either mode.
package property
