//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// checkNothingIsLeft holds a server whose clients have gone against one that never had them. It ends both.
func checkNothingIsLeft(ctx context.Context, used *server) error {
	const others = "SELECT (SELECT count(*) - 1 FROM pg_stat_activity) + (SELECT count(*) FROM flowsql.queries WHERE name <> 'totals')"
	for left := int64(1); left > 0; time.Sleep(100 * time.Millisecond) {
		var err error
		if left, err = number(ctx, used.conn, others); err != nil {
			return fmt.Errorf("waiting for connections and queries to end: %w", err)
		}
	}
	fresh, err := startFlowSQL("fresh")
	if err != nil {
		return err
	}
	want, freshErr := fresh.goroutines()
	got, usedErr := used.goroutines()
	if err := errors.Join(freshErr, usedErr); err != nil {
		return err
	}
	show("Goroutines afterwards / in a new server", fmt.Sprintf("%d / %d", len(got), len(want)), "", "")
	if len(got) > len(want) {
		return fmt.Errorf("goroutines are left over among these:\n%s", strings.Join(got, "\n\n"))
	}
	return nil
}

// goroutines closes the last connection, ends FlowSQL, and returns the stacks that were not the Go runtime's own.
func (s *server) goroutines() ([]string, error) {
	if err := s.conn.Close(context.Background()); err != nil {
		return nil, err
	}
	time.Sleep(100 * time.Millisecond) // A session outlasts its client by a moment.
	dump, err := s.quit()
	stacks := slices.DeleteFunc(strings.Split(dump, "\n\n"), func(stack string) bool {
		return !strings.HasPrefix(stack, "goroutine ") || !strings.Contains(stack, "github.com/flowsql/")
	})
	if len(stacks) == 0 {
		return nil, errors.Join(errors.New("the server printed no stacks"), err)
	}
	return stacks, nil
}
