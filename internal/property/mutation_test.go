package property

import (
	"context"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/slt"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

// recordSQL finds the SQL of each record of a script.
var recordSQL = regexp.MustCompile(`(?ms)^(?:statement|query)[^\n]*\n(.*?)(?:\n----$|\n\n|\z)`)

var awkwardValues = []string{
	"NULL", "''", "0", "(-1)", "2147483647", "(-2147483648)", "9223372036854775807", "(-9223372036854775808)", "0.5", "1e37", "1e-37",
	"true", "'NaN'", "'infinity'", "'-infinity'", "'é𝄞'", "'{}'", "'[null]'", "'0001-01-01'", "'294276-12-31'", "'178000000 years'", "'-1 month'",
	"'NaN'::float8", "ARRAY[NULL]", "ARRAY[]::int[]", "ROW(1, NULL)", "(SELECT 1)", "count(*)", "row_number() OVER ()", "generate_series(1, 2)",
}

// TestDamagedQueriesMeetNoBug runs each script, and before each of its queries some that differ from it in a few tokens.
// Most of those are wrong, and may fail in any way but by an internal error.
func TestDamagedQueriesMeetNoBug(t *testing.T) {
	seed, copies := uint64(1), 3
	if *long {
		seed, copies = rand.Uint64(), 100
		t.Log("the seed is", seed)
	}
	paths, err := slt.Find("../../testdata/sqllogic")
	enginetest.Must(t, err)
	var tried, answered int
	for _, path := range paths {
		script, err := os.ReadFile(path)
		enginetest.Must(t, err)
		if text := string(script); strings.Contains(text, "connector") || strings.Contains(text, "://") {
			continue // A damaged address might be somebody's.
		}
		records := recordSQL.FindAllStringSubmatch(string(script), -1)
		d := newDamager(seed, records)
		engine, err := flowsql.Open(flowsql.Options{MemoryLimit: 256 << 20})
		enginetest.Must(t, err)
		conn, err := engine.Connect(flowsql.ConnOptions{})
		enginetest.Must(t, err)
		for _, record := range records {
			for i := 0; i < copies && isQuery(record[1]) && conn.Status() == flowsql.Idle; i++ {
				if damaged := d.damage(record[1]); isQuery(damaged) {
					if tried++; meetsNoError(t, conn, path, "DECLARE damaged CURSOR WITH HOLD FOR "+damaged+"\n; FETCH ALL FROM damaged") {
						answered++
					}
					conn.CloseCursor("damaged")
				}
			}
			if !isQuery(record[1]) {
				meetsNoError(t, conn, path, record[1])
			}
		}
		enginetest.Must(t, engine.Close())
	}
	if t.Logf("%d of %d damaged queries had an answer", answered, tried); answered <= tried/10 {
		t.Error("too few got past the planner")
	}
}

func isQuery(text string) bool {
	statements, _ := sql.Parse(text) // FuzzParse is for its errors.
	if len(statements) != 1 {
		return false
	}
	_, is := statements[0].(*ast.Query)
	return is
}

func meetsNoError(t *testing.T, conn *flowsql.Conn, path, text string) bool {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second) // Damage can make a query endless.
	defer cancel()
	_, err := conn.Exec(ctx, text)
	if err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
		t.Errorf("%s: %s\n%v\n%s", path, text, err, sqlerr.From(err).Detail)
	}
	return err == nil
}

// damager takes its spare parts from one script, so that names mostly exist.
type damager struct {
	*rand.Rand
	spares   map[tokenRole][]string
	brackets []string
}

type tokenRole struct {
	kind               sql.TokenKind
	isReserved, isCall bool
}

func roleOf(tokens []sql.Token, i int) tokenRole {
	return tokenRole{tokens[i].Kind, tokens[i].IsReserved, i+1 < len(tokens) && tokens[i+1].Is("(")}
}

func newDamager(seed uint64, records [][]string) *damager {
	d := &damager{Rand: rand.New(rand.NewPCG(seed, 0)), spares: map[tokenRole][]string{}, brackets: []string{"(1)"}}
	for _, record := range records {
		text, tokens := record[1], sql.Tokens(record[1])
		for i, token := range tokens {
			if token.Is("(") {
				d.brackets = append(d.brackets, text[token.Start:endOfPart(tokens, i)])
			} else if !token.Is(")", ",", ";") {
				d.spares[roleOf(tokens, i)] = append(d.spares[roleOf(tokens, i)], text[token.Start:token.End])
			}
		}
	}
	return d
}

// endOfPart returns where a token ends, or the bracket that it opens.
func endOfPart(tokens []sql.Token, i int) int {
	for depth := 0; ; i++ {
		if tokens[i].Is("(") {
			depth++
		} else if tokens[i].Is(")") {
			depth--
		}
		if depth <= 0 || i == len(tokens)-1 {
			return tokens[i].End
		}
	}
}

func (d *damager) damage(text string) string {
	pick := func(from []string) string { return from[d.IntN(len(from))] }
	isContinuous := strings.Contains(text, "EMIT")
	for range 1 + d.IntN(2) {
		tokens := sql.Tokens(text)
		if len(tokens) == 0 {
			break
		}
		i := d.IntN(len(tokens))
		part, spares := "", d.spares[roleOf(tokens, i)]
		switch luck := d.IntN(10); {
		case tokens[i].Is("(") || luck == 0:
			part = pick(d.brackets)
		case tokens[i].Kind == sql.Constant && luck < 8 || luck == 1:
			part = pick(awkwardValues)
		case len(spares) > 0 && luck > 2:
			part = pick(spares)
		}
		text = text[:tokens[i].Start] + " " + part + " " + text[endOfPart(tokens, i):]
	}
	if !isContinuous && d.IntN(3) == 0 {
		text += "\nEMIT " + pick([]string{"CHANGES", "AFTER WATERMARK", "EVERY 2 ROWS"})
	}
	return text
}
