package postgres

import (
	"bufio"
	"context"
	"io"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/wait"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func (s *source) Open(scan connector.Scan) ([]connector.Split, error) {
	if scan.Offsets != nil {
		return nil, connector.Errorf(connector.NotReady, "a read of the PostgreSQL table %s was cut short, and its rows have no order by which to go on", s.name).
			WithHint("Create the view or sink again, or give the table follow = true.")
	}
	r, err := s.read(context.Background(), scan, func(ctx context.Context, out io.Writer) error {
		c, err := s.server.connect(ctx, ordinary)
		if err != nil {
			return err
		}
		defer c.close()
		t, err := c.describe(ctx, s.name)
		if err != nil {
			return err
		}
		return s.copyOut(ctx, c, t, scan, out)
	})
	if err != nil {
		return nil, err
	}
	return []connector.Split{r}, nil
}

// reading is the split of one COPY, which runs ahead of it by one buffer.
type reading struct {
	connector.Split
	cancelled func() <-chan struct{}
	abort     func()
	stopped   chan struct{}
}

// read decodes what produce writes by calling copyOut.
func (s *source) read(ctx context.Context, scan connector.Scan, produce func(context.Context, io.Writer) error) (*reading, error) {
	fields := []vector.Field{{Type: vector.Text.Type()}}
	decoded := connector.Scan{Context: &function.Context{Zone: time.UTC}, SkipErrors: scan.SkipErrors}
	for i, index := range scan.Columns {
		fields, decoded.Columns = append(fields, s.columns[index]), append(decoded.Columns, i+1)
	}
	in, out := io.Pipe()
	lines, err := format.NewStreamSource(in, s.name, nil, fields)
	if err != nil {
		return nil, err
	}
	splits, err := lines.Open(decoded)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &reading{Split: splits[0], cancelled: scan.Cancelled, stopped: make(chan struct{})}
	r.abort = func() {
		out.CloseWithError(connector.Describe(context.Canceled))
		cancel()
	}
	go func() {
		defer close(r.stopped)
		buffered := bufio.NewWriterSize(out, 256<<10)
		err := produce(ctx, buffered)
		if err == nil {
			err = buffered.Flush()
		}
		out.CloseWithError(err)
	}()
	return r, nil
}

func (r *reading) Next() (connector.Morsel, error) {
	if r.cancelled != nil {
		defer wait.CancelOn(r.cancelled(), r.abort)()
	}
	return r.Split.Next()
}

func (r *reading) Close() error {
	r.abort()
	<-r.stopped
	return r.Split.Close()
}

// copyOut starts each line with an empty field, so that a scan of no columns has lines, and no value is taken for a byte-order mark.
func (s *source) copyOut(ctx context.Context, c conn, t *table, scan connector.Scan, out io.Writer) error {
	query := "SELECT ''"
	for _, index := range scan.Columns {
		query += ", " + quote(s.columns[index].Name)
	}
	query += " FROM " + t.quoted()
	var conditions []string
	for _, bound := range scan.Bounds {
		field := s.columns[bound.Column]
		if found, err := t.find([]string{field.Name}); err == nil && found[0].isKeptBy(field.Type) {
			if condition := conditionOf(field, bound, c.pg.ParameterStatus("server_encoding") == "UTF8"); condition != "" {
				conditions = append(conditions, condition)
			}
		}
	}
	if conditions != nil {
		query += " WHERE " + strings.Join(conditions, " AND ")
	}
	_, err := c.pg.CopyTo(ctx, out, "COPY ("+query+") TO STDOUT")
	return translate(err)
}

// conditionOf returns SQL that keeps at least the rows within the bound, or "".
func conditionOf(field vector.Field, bound connector.Bound, isUTF8 bool) string {
	kind, collation := field.Type.Kind, ""
	switch {
	case bound.Value.IsNull(0):
		return ""
	case isUTF8 && (kind == vector.Text || kind == vector.Varchar):
		if bound.Operator != "=" { // Equal bytes are equal in any collation, and the column's own lets an index serve.
			collation = ` COLLATE pg_catalog."C"`
		}
	case kind.IsNumber(), kind.IsTimestamp(), kind == vector.Date, kind == vector.Time, kind == vector.Bool, kind == vector.UUID:
	default:
		return ""
	}
	value := string(pgtext.NewFormatter(bound.Value, time.UTC)(nil, 0))
	return quote(field.Name) + collation + " " + bound.Operator + " " + literal(value) + "::pg_catalog." + quote(kind.InternalName())
}
