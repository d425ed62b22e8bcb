package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowsql/flowsql"
)

// maxThreads keeps a slip of the finger from starting millions of workers.
const maxThreads = 1024

// addEngineFlags adds the flags of an embedded engine, which make no sense beside --connect.
func addEngineFlags(cmd *cobra.Command, options *flowsql.Options) {
	flags := cmd.Flags()
	flags.Var(countFlag{&options.Threads, maxThreads}, "threads", "run queries on `N` threads (default one for each core)")
	flags.Var((*sizeFlag)(&options.MemoryLimit), "memory-limit", "keep each query's state within `SIZE`, such as 2GB (default half of the memory)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"threads", "memory-limit", "batch-size", "data", "checkpoint-interval"} {
			if flags.Changed(name) && flags.Changed("connect") {
				return fmt.Errorf("--%s is for an embedded engine, and can't be used with --connect", name)
			}
		}
		if !flags.Changed("memory-limit") {
			options.MemoryLimit = defaultMemoryLimit()
		}
		followMemoryLimit(options.MemoryLimit)
		return nil
	}
}

// addDataFlags adds the flags of an engine that may keep its data on disk.
func addDataFlags(cmd *cobra.Command, options *flowsql.Options) {
	flags := cmd.Flags()
	flags.Func("data", "keep the database in `DIR`, which is made if need be (default in memory)", func(path string) error {
		if options.DataDir = path; path == "" {
			return errors.New("expected a directory")
		}
		return nil
	})
	flags.DurationVar(&options.CheckpointInterval, "checkpoint-interval", flowsql.DefaultCheckpointInterval,
		"take a checkpoint at most `TIME` after a write")
}

// countFlag is a positive number up to a limit.
type countFlag struct {
	value *int
	most  int
}

func (c countFlag) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > c.most {
		return fmt.Errorf("expected a number from 1 to %d", c.most)
	}
	*c.value = n
	return nil
}

func (c countFlag) String() string { return strconv.Itoa(*c.value) }
func (countFlag) Type() string     { return "int" }

// sizeFlag is a number of bytes. As in PostgreSQL, a kB is 1024 of them.
type sizeFlag int64

func (s *sizeFlag) Set(text string) error {
	lower := strings.ToLower(text)
	number := strings.TrimRight(lower, "kmgtib")
	shifts := map[string]int{"": 0, "b": 0}
	for i, prefix := range []string{"k", "m", "g", "t"} {
		for _, suffix := range []string{"", "b", "ib"} {
			shifts[prefix+suffix] = 10 * (i + 1)
		}
	}
	shift, known := shifts[lower[len(number):]]
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if bytes := math.Ldexp(value, shift); known && err == nil && bytes >= 1 && bytes < math.MaxInt64 {
		*s = sizeFlag(bytes)
		return nil
	}
	return errors.New("expected a size such as 512MB or 2GB")
}

func (s *sizeFlag) String() string { return strconv.FormatInt(int64(*s), 10) }
func (*sizeFlag) Type() string     { return "size" }
