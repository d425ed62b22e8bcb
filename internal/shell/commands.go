package shell

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/pgtext"
)

const help = `A statement ends with a semicolon, and may span lines.

  \?                 show this help
  \df [PATTERN]      list functions and operators; * and ? are wildcards
  \q                 quit
  \timing [on|off]   show how long each statement takes

  Ctrl-C             stop the query, or drop the unfinished statement
  Ctrl-D             quit
  Up, Down, Ctrl-R   recall and search earlier statements

SHOW TABLES, SHOW STREAMS and SHOW VIEWS list what there is.
A query that ends in EMIT CHANGES or EMIT AFTER WATERMARK goes on as rows arrive.
`

func isCommand(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), `\`) }

// command runs a line that starts with a backslash.
func (s *Shell) command(ctx context.Context, line output.Source) error {
	words := strings.Fields(strings.TrimRight(line.Text, "; \t\r\n"))
	var err error
	switch words[0] {
	case `\q`, `\quit`:
		return ErrQuit
	case `\?`:
		_, err = io.WriteString(s.stdout, help)
	case `\df`:
		if len(words) <= 2 {
			return s.run(ctx, output.Source{Name: line.Name, Text: functionsQuery(words[1:]), FirstLine: line.FirstLine})
		}
		err = sqlerr.New(sqlerr.SyntaxError, `\df takes at most one pattern`)
	case `\timing`:
		err = s.setTiming(words[1:])
	default:
		err = sqlerr.Unsupported("the command %s", words[0]).WithHint(`\? lists the commands.`)
	}
	if err != nil {
		return s.report(err, line)
	}
	return nil
}

// functionsQuery lists the functions that match the pattern, if there is one. In double quotes it has no wildcards.
func functionsQuery(patterns []string) string {
	like := "%"
	for _, pattern := range patterns {
		like = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`, "'", "''").Replace(pattern)
		if unquoted := strings.Trim(like, `"`); unquoted != like {
			like = unquoted
		} else {
			like = strings.NewReplacer("*", "%", "?", "_").Replace(strings.ToLower(like))
		}
	}
	return fmt.Sprintf(`SELECT name, string_agg(signature, E'\n' ORDER BY signature) AS signatures, kind, description
FROM flowsql.functions WHERE name LIKE '%s' GROUP BY name, kind, description ORDER BY name, signatures`, like)
}

func (s *Shell) setTiming(arguments []string) (err error) {
	on := !s.timing
	if len(arguments) > 0 {
		if on, err = pgtext.ParseBool([]byte(strings.Join(arguments, " "))); err != nil {
			return err
		}
	}
	if s.timing = on; on {
		s.tell("Timing is on.\n")
	} else {
		s.tell("Timing is off.\n")
	}
	return nil
}
