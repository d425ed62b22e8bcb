package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/storage/disk"
	"github.com/flowsql/flowsql/vector"
)

func newBackupCommand() *cobra.Command {
	var url, dir string
	cmd := &cobra.Command{
		Use:   "backup {--connect URL | --data DIR} DESTINATION",
		Short: "Copy a database to a new data directory",
		Long: `Copy a database, as it is at one moment, to a new data directory on this machine.
A server goes on running meanwhile. To restore the copy, give it to --data.`,
		Example: `  flowsql backup --connect postgres://127.0.0.1:5433/flowsql monday
  flowsql serve --data monday`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case (url == "") == (dir == ""):
				return errors.New("say what to copy with one of --connect, for a running server, and --data, for a data directory")
			case len(args) != 1:
				return errors.New("name one new directory for the copy, after the flags")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, release := untilSignal(cmd.Context())
			defer release()
			if url != "" {
				err = copyServer(ctx, url, args[0])
			} else {
				err = copyDirectory(dir, args[0])
			}
			if err == nil {
				fmt.Fprintf(os.Stderr, "copied to %s\n", args[0])
			}
			return err
		},
	}
	cmd.Flags().StringVar(&url, "connect", "", "copy the server at `URL`, as an admin")
	cmd.Flags().StringVar(&dir, "data", "", "copy `DIR`, which no process has open")
	return cmd
}

func copyDirectory(from, to string) error {
	dir, err := disk.Open(nil, from, nil)
	if err != nil {
		return err
	}
	return errors.Join(storage.Import(nil, to, dir.Range(nil, nil)), dir.Close())
}

func copyServer(ctx context.Context, url, to string) error {
	conn, err := client.Dial(ctx, url, client.Options{})
	if err != nil {
		return err
	}
	return errors.Join(storage.Import(nil, to, entriesOf(ctx, conn)), conn.Close())
}

func entriesOf(ctx context.Context, conn client.Conn) iter.Seq2[disk.Entry, error] {
	return func(yield func(disk.Entry, error) bool) {
		if err := conn.Run(ctx, "BACKUP", entryReceiver{yield: yield}); err != nil && !errors.Is(err, errUnwanted) {
			yield(disk.Entry{}, err)
		}
	}
}

var errUnwanted = errors.New("the rest of the backup is not wanted")

type entryReceiver struct {
	client.Discard
	yield func(disk.Entry, error) bool
}

func (r entryReceiver) Rows(batch *vector.Batch) error {
	const prefix = len(`\x`)
	for i := range batch.Rows {
		key, keyErr := hex.AppendDecode(nil, batch.Columns[0].Bytes(i)[prefix:])
		value, valueErr := hex.AppendDecode(nil, batch.Columns[1].Bytes(i)[prefix:])
		switch err := errors.Join(keyErr, valueErr); {
		case err != nil:
			return err
		case len(key) == 0 && string(value) != strconv.Itoa(disk.Version):
			return fmt.Errorf("the server's data has format %s, and this FlowSQL writes format %d; use the server's own version", value, disk.Version)
		case len(key) > 0 && !r.yield(disk.Entry{Key: key, Value: value}, nil):
			return errUnwanted
		}
	}
	return nil
}
