// Package crash has only tests. They kill a real server at random moments while clients write, and demand
// that every acknowledged write is there once, and that views and sinks have the batch answers.
//
//	go test ./internal/crash                  # a few kills
//	go test ./internal/crash -long -seed 7    # 200
//
// The seed decides the writes, the options and the delays, but not where the scheduler lets a kill land.
package crash
