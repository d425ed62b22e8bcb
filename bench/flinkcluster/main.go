// Command flinkcluster runs a standalone cluster of the Flink in FLINK_HOME until it is interrupted, and prints its address.
// It has two task managers of one slot each, on loopback.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/flowsql/flowsql/internal/flinktest"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	dir, err := os.MkdirTemp("", "flinkcluster-")
	if err != nil {
		return err
	}
	cluster, err := flinktest.Start(os.Getenv("FLINK_HOME"), dir, "taskmanager.memory.process.size=7g", "taskmanager.memory.managed.size=512m",
		"env.java.opts.taskmanager=-XX:+UseParallelGC", "heartbeat.timeout=10min")
	if err != nil {
		return err
	}
	fmt.Println(cluster.Address)
	<-ctx.Done()
	cluster.Stop()
	return os.RemoveAll(dir)
}
