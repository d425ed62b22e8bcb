package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// call is a use of a command.
type call struct {
	name      string
	arguments []string
	place     output.Source
}

// argument returns the only one, or "".
func (c call) argument() string { return strings.Join(c.arguments, " ") }

type command struct {
	names   string // With spaces between them. Help shows the first.
	usage   string // Its arguments. Those in brackets may be left out, and those in lower case stand for themselves.
	summary string
	run     func(*Shell, context.Context, call) error
}

// commands returns the groups that help shows.
func commands() [][]command {
	return [][]command{{
		{`\d \d+`, "[PATTERN]", "list relations, or describe those that match", (*Shell).describe},
		{`\dt \dt+`, "[PATTERN]", "list tables and streams", listRelations("'r', 'p', 'f'")},
		{`\dv \dv+`, "[PATTERN]", "list views", listRelations("'v'")},
		{`\dm \dm+`, "[PATTERN]", "list materialized views", listRelations("'m'")},
		{`\di \di+`, "[PATTERN]", "list indexes", listRelations("'i', 'I'")},
		{`\ds \ds+`, "[PATTERN]", "list sequences", listRelations("'S'")},
		{`\df`, "[PATTERN]", "list functions and operators", listNamed(functionsQuery)},
		{`\dn`, "[PATTERN]", "list schemas", listNamed(schemasQuery)},
		{`\du`, "[PATTERN]", "list users", listNamed(usersQuery)},
	}, {
		{`\g`, "", "run the unfinished statement, or else the last one", (*Shell).repeat},
		{`\gx`, "", "the same, with a line for each value", (*Shell).repeatExpanded},
		{`\watch`, "[SECONDS] [c=COUNT]", "the same, every 2 seconds or as given", (*Shell).watch},
		{`\e \edit`, "", "the same, once it has been changed in $EDITOR", (*Shell).edit},
		{`\p \print`, "", "show that statement", (*Shell).print},
		{`\r \reset`, "", "drop the unfinished statement", (*Shell).reset},
		{`\i \include`, "FILE", "run a script", (*Shell).include},
		{`\ir \include_relative`, "FILE", "the same, from the directory of the current script", (*Shell).includeRelative},
		{`\echo`, "[TEXT...]", "write a line among the results", (*Shell).echo},
	}, {
		{`\x`, "[on|off|auto]", "show a line for each value; auto, if a row is wide", (*Shell).setExpansion},
		{`\fit`, "[on|off]", "cut tables to the size of the terminal", setting("Fitting", func(s *Shell) *bool { return &s.printer.Fits })},
		{`\live`, "[on|off]", "redraw a retracting result; off shows + and - rows", setting("Live display", func(s *Shell) *bool { return &s.printer.IsLive })},
		{`\format`, strings.Join(output.Formats(), "|"), "choose the format of results", (*Shell).setFormat},
		{`\timing`, "[on|off]", "show how long each statement takes", setting("Timing", func(s *Shell) *bool { return &s.timing })},
	}, {
		{`\? \h \help`, "", "show this help", (*Shell).help},
		{`\q \quit`, "", "quit", func(*Shell, context.Context, call) error { return ErrQuit }},
	}}
}

const (
	helpWidth = 28
	helpEnd   = `  Tab                         complete a keyword, relation, column or file
  Up, Down, Ctrl-R            recall and search earlier statements
  Ctrl-C                      stop the query, or drop the unfinished statement
  Ctrl-D                      quit

A statement ends with a semicolon. In a pattern, * and ? are wildcards.
A query that ends in EMIT CHANGES or EMIT AFTER WATERMARK goes on as rows come.
SHOW QUERIES lists those that are running, and SHOW SINKS the sinks.
`
)

func (c command) name() string { return strings.Fields(c.names)[0] }

func (s *Shell) help(context.Context, call) error {
	var text strings.Builder
	for _, group := range commands() {
		for _, c := range group {
			fmt.Fprintf(&text, "  %-*s%s\n", helpWidth, c.name()+" "+c.usage+" ", c.summary)
		}
		text.WriteString("\n")
	}
	return s.write(text.String() + helpEnd)
}

func findCommand(name string) (command, bool) {
	for _, c := range slices.Concat(commands()...) {
		if slices.Contains(strings.Fields(c.names), name) {
			return c, true
		}
	}
	return command{}, false
}

// commandWord is a word in single quotes, or one in which only double quotes can hold a space.
var commandWord = regexp.MustCompile(`'(?:[^']|'')*'|(?:"[^"]*"|\S)+`)

// command runs the text from a backslash to the end of its line.
func (s *Shell) command(ctx context.Context, line output.Source) error {
	words := commandWord.FindAllString(strings.TrimRight(line.Text, "; \t\r\n"), -1)
	for i, word := range words {
		if len(word) > 1 && word[0] == '\'' && word[len(word)-1] == '\'' {
			words[i] = strings.ReplaceAll(word[1:len(word)-1], "''", "'")
		}
	}
	err := s.dispatch(ctx, call{name: words[0], arguments: words[1:], place: line})
	if err == nil || errors.Is(err, ErrReported) || errors.Is(err, ErrQuit) {
		return err
	}
	return s.report(err, output.Source{Name: line.Name, FirstLine: line.FirstLine})
}

func (s *Shell) dispatch(ctx context.Context, c call) error {
	found, ok := findCommand(c.name)
	if !ok {
		return sqlerr.Unsupported("the command %s", c.name).WithHint(`\? lists the commands.`)
	}
	misuse, most := "", len(strings.Fields(found.usage))
	switch {
	case len(c.arguments) == 0 && most > 0 && found.usage[0] != '[':
		misuse = "needs an argument"
	case len(c.arguments) <= most || strings.Contains(found.usage, "..."):
		return found.run(s, ctx, c)
	case found.usage == "[PATTERN]":
		misuse = "takes at most one pattern"
	default:
		misuse = "has too many arguments"
	}
	return sqlerr.New(sqlerr.SyntaxError, "%s %s", c.name, misuse).WithHint("Its form is %s", strings.TrimSpace(c.name+" "+found.usage))
}

// write puts text among the results.
func (s *Shell) write(text string) error {
	if _, err := io.WriteString(s.stdout, text); err != nil {
		return sqlerr.New(sqlerr.IOError, "could not write the result: %v", err)
	}
	return nil
}

func (s *Shell) echo(_ context.Context, c call) error { return s.write(c.argument() + "\n") }

// setting returns a command that sets a switch, or without an argument flips it.
func setting(title string, of func(*Shell) *bool) func(*Shell, context.Context, call) error {
	return func(s *Shell, _ context.Context, c call) error { return s.flip(title, of(s), c) }
}

func (s *Shell) flip(title string, isOn *bool, c call) (err error) {
	wanted := !*isOn
	if len(c.arguments) > 0 {
		if wanted, err = pgtext.ParseBool([]byte(c.argument())); err != nil {
			return sqlerr.From(err).WithHint("Use on or off.")
		}
	}
	if *isOn = wanted; wanted {
		s.tell("%s is on.\n", title)
	} else {
		s.tell("%s is off.\n", title)
	}
	return nil
}

func (s *Shell) setExpansion(_ context.Context, c call) error {
	if strings.EqualFold(c.argument(), "auto") {
		s.printer.Expand = output.ExpandedIfWide
		s.tell("Expanded display is used automatically.\n")
		return nil
	}
	isOn := s.printer.Expand != output.NotExpanded
	if err := s.flip("Expanded display", &isOn, c); err != nil {
		return err
	}
	if s.printer.Expand = output.NotExpanded; isOn {
		s.printer.Expand = output.Expanded
	}
	return nil
}

func (s *Shell) setFormat(_ context.Context, c call) error {
	if err := s.printer.SetFormat(c.argument()); err != nil {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%v", err)
	}
	s.tell("The format is %s.\n", c.argument())
	return nil
}
