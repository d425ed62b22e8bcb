package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/servertest"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// session notes what a connection tells it, a line for each thing.
type session struct {
	*testing.T
	conn     client.Conn
	header   client.Header
	log      strings.Builder
	copyData io.Reader
	onRows   func() error
}

func (s *session) Start(header client.Header) error {
	s.header = header
	for _, column := range header.Columns {
		fmt.Fprintf(&s.log, "column %s %s\n", column.Name, column.Type.Name())
	}
	return nil
}

func (s *session) Rows(batch *vector.Batch) error {
	for row := range batch.Rows {
		s.log.WriteString("row")
		for _, column := range batch.Columns {
			text := []byte("NULL")
			if !column.IsNull(row) {
				text = pgtext.NewFormatter(column, s.header.Zone)(nil, row)
			}
			fmt.Fprintf(&s.log, " [%s]", text)
		}
		s.log.WriteString("\n")
	}
	if s.onRows != nil {
		return s.onRows()
	}
	return nil
}

func (s *session) Copy(data []byte) error {
	s.log.Write(data)
	return nil
}

func (s *session) End(tag string) error {
	s.log.WriteString(tag + "\n")
	return nil
}

func (s *session) run(text string) error {
	s.log.Reset()
	return s.conn.Run(s.Context(), text, s)
}

func (s *session) expect(text, want string) {
	s.Helper()
	if err := s.run(text); err != nil || s.log.String() != want {
		s.Fatalf("%s: got %v and:\n%.500s\nwant:\n%.500s", text, err, s.log.String(), want)
	}
}

func (s *session) expectError(text string, code sqlerr.Code) (position int) {
	s.Helper()
	err := s.run(text)
	if !sqlerr.Is(err, code) {
		s.Fatalf("%s: got %v, want %s", text, err, code)
	}
	return sqlerr.From(err).Position
}

// onBoth runs a test embedded and over the wire, where it must find the same.
func onBoth(t *testing.T, test func(*session)) {
	for name, connect := range map[string]func(*testing.T, client.Options) (client.Conn, error){
		"embedded": func(_ *testing.T, options client.Options) (client.Conn, error) {
			return client.Embed(flowsql.Options{}, file.Nowhere(), options)
		},
		"remote": func(t *testing.T, options client.Options) (client.Conn, error) {
			return client.Dial(t.Context(), servertest.Start(t, file.Nowhere()), options)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &session{T: t}
			var err error
			s.conn, err = connect(t, client.Options{
				Settings: map[string]string{"TimeZone": "Asia/Tokyo"},
				OnNotice: func(notice *sqlerr.Error) { s.log.WriteString("notice " + string(notice.Code) + "\n") },
				CopyIn:   func() (io.Reader, error) { return s.copyData, nil },
			})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() {
				if err := s.conn.Close(); err != nil {
					t.Error(err)
				}
			})
			test(s)
		})
	}
}

func TestRowsTagsAndNotices(t *testing.T) {
	onBoth(t, func(s *session) {
		s.expect("SELECT 1 AS a, '' AS b, NULL::date AS c, timestamptz '2024-01-01 00:00Z' AS d",
			"column a integer\ncolumn b text\ncolumn c date\ncolumn d timestamp with time zone\n"+
				"row [1] [] [NULL] [2024-01-01 09:00:00+09]\nSELECT 1\n")
		s.expect("DROP TABLE IF EXISTS t; CREATE TABLE t (a int); SELECT * FROM t",
			"notice 00000\nDROP TABLE\nCREATE TABLE\ncolumn a integer\nSELECT 0\n")
		s.expect(" -- nothing", "")

		want := "column g integer\n"
		for i := range 5000 {
			want += fmt.Sprintf("row [%d]\n", i)
		}
		s.expect("SELECT g FROM generate_series(0, 4999) g ORDER BY g", want+"SELECT 5000\n")
	})
}

func TestErrorPositionIsInBytes(t *testing.T) {
	onBoth(t, func(s *session) {
		const text = "SELECT '日本語', nope"
		if position := s.expectError(text, sqlerr.UndefinedColumn); position != strings.Index(text, "nope")+1 {
			s.Errorf("the position is %d", position)
		}
		s.expectError("SELECT 1\x00, 2", sqlerr.CharacterNotInRepertoire)
	})
}

func TestTransactions(t *testing.T) {
	onBoth(t, func(s *session) {
		s.expectError("CREATE TABLE t (a int); SELECT 1 / 0", sqlerr.DivisionByZero)
		s.expectError("SELECT * FROM t", sqlerr.UndefinedTable)
		var statuses []flowsql.Status
		for _, text := range []string{"BEGIN", "SELECT nope", "ROLLBACK"} {
			_ = s.run(text) // The status shows how it went.
			statuses = append(statuses, s.conn.Status())
		}
		if string(statuses) != "TEI" {
			s.Errorf("the statuses were %s", statuses)
		}
	})
}

func TestCopy(t *testing.T) {
	onBoth(t, func(s *session) {
		s.expect("CREATE TABLE t (a int, b text)", "CREATE TABLE\n")
		s.copyData = strings.NewReader("1\tx\n2\t\\N\n")
		s.expect("COPY t FROM STDIN", "COPY 2\n")
		s.copyData = strings.NewReader("3\ty\nfour\tz\n")
		s.expectError("COPY t FROM STDIN", sqlerr.InvalidTextRepresentation)
		s.copyData = io.MultiReader(strings.NewReader("5\ty\n"), iotest.ErrReader(context.Canceled))
		s.expectError("COPY t FROM STDIN", sqlerr.QueryCanceled)
		s.expect("COPY t TO STDOUT WITH (format csv, header)", "a,b\n1,x\n2,\nCOPY 2\n")
	})
}

func TestContinuousQueryIsStopped(t *testing.T) {
	onBoth(t, func(s *session) {
		s.expect("CREATE STREAM s (a int); INSERT INTO s VALUES (7)", "CREATE STREAM\nINSERT 0 1\n")
		const query = "SELECT a FROM s EMIT CHANGES"

		ctx, cancel := context.WithCancel(s.Context())
		defer cancel()
		s.onRows = func() error { cancel(); return nil }
		if err := s.conn.Run(ctx, query, s); !sqlerr.Is(err, sqlerr.QueryCanceled) {
			s.Errorf("after cancelling: %v", err)
		}
		if !s.header.Continuous || !strings.HasSuffix(s.log.String(), "row [+] [7]\n") {
			s.Errorf("got %+v and:\n%s", s.header, s.log.String())
		}

		refusal := errors.New("enough")
		s.onRows = func() error { return refusal }
		if err := s.run(query); !errors.Is(err, refusal) {
			s.Errorf("after the receiver's error: %v", err)
		}

		s.onRows = nil
		s.expect("SELECT a AS emit FROM s", "column emit integer\nrow [7]\nSELECT 1\n")
		if s.header.Continuous {
			s.Error("a batch query was taken for a continuous one")
		}
	})
}

func TestFetchIsAsContinuousAsItsCursor(t *testing.T) {
	onBoth(t, func(s *session) {
		for _, step := range []struct {
			text string
			want bool
		}{
			{"CREATE STREAM s (a int); DECLARE c CURSOR FOR SELECT a FROM s EMIT CHANGES; FETCH ALL FROM c", true},
			{"FETCH ALL FROM c", true},
			{"CLOSE c; DECLARE c CURSOR FOR SELECT a FROM s; FETCH ALL FROM c", false},
		} {
			if err := s.run(step.text); err != nil || s.header.Continuous != step.want {
				s.Errorf("%s: got %+v and %v", step.text, s.header, err)
			}
		}
	})
}

func TestBadURL(t *testing.T) {
	if _, err := client.Dial(t.Context(), "postgres://[", client.Options{}); !sqlerr.Is(err, sqlerr.InvalidParameterValue) {
		t.Errorf("got %v", err)
	}
}
