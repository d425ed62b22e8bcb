package shell

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/sql"
)

// completionPatience is how long a key waits for the catalog.
const completionPatience = 3 * time.Second

// completion is what may replace the end of the text before the cursor.
type completion struct {
	typed   string
	choices []string
}

// agreed returns what all the choices start with. After the only one comes a space, unless more must follow at once.
func (c completion) agreed() string {
	if len(c.choices) == 0 {
		return ""
	}
	common := c.choices[0]
	if len(c.choices) == 1 && !strings.ContainsAny(common[len(common)-1:], `(./\`) {
		return common + " "
	}
	for _, choice := range c.choices {
		for !strings.HasPrefix(choice, common) {
			_, size := utf8.DecodeLastRuneInString(common)
			common = common[:len(common)-size]
		}
	}
	return common
}

// source gives candidates, as they are written in SQL. It may ask the server, so it is called only if need be.
type source func() []string

// choose returns the matches of the first source that has any.
func choose(typed string, sources ...source) completion {
	key := func(text string) string { return strings.ToLower(strings.TrimPrefix(text, `"`)) }
	for _, candidates := range sources {
		choices := slices.DeleteFunc(candidates(), func(candidate string) bool {
			return !strings.HasPrefix(key(candidate), key(typed)) || output.Harmless(candidate) != candidate
		})
		if slices.Sort(choices); len(choices) > 0 {
			return completion{typed, slices.Compact(choices)}
		}
	}
	return completion{typed: typed}
}

func union(sources ...source) source {
	return func() (all []string) {
		for _, candidates := range sources {
			all = append(all, candidates()...)
		}
		return all
	}
}

// completer finds what may come at the cursor. It reads tokens, since the statement doesn't parse yet.
type completer struct {
	ctx    context.Context
	conn   client.Conn
	typed  string      // The word that is being typed.
	before []sql.Token // Those of the statement before that word.
	after  []sql.Token
}

// complete takes the earlier lines of a statement, and the current one on each side of the cursor.
func complete(ctx context.Context, conn client.Conn, earlier, before, after string) completion {
	ctx, release := context.WithTimeout(ctx, completionPatience)
	defer release()
	c, text := &completer{ctx: ctx, conn: conn}, earlier+before
	if at := commandStart(text); at < len(text) {
		return c.command(text[at:])
	}
	c.before, c.after = sql.Tokens(text), sql.Tokens(after)
	if last := c.back(1); len(c.before) > 0 && last.Kind != sql.Symbol && (last.End == len(text) || last.Kind == sql.Unfinished) {
		c.typed, c.before = text[last.Start:], c.before[:len(c.before)-1]
	}
	for i, token := range slices.Backward(c.before) {
		if token.Is(";") {
			c.before = c.before[i+1:]
			break
		}
	}
	switch {
	case len(c.typed) > len(before):
		return completion{}
	case strings.HasPrefix(c.typed, "'") && c.back(1).Is("from", "join", "to", "="):
		return choose(c.typed[1:], files(c.typed[1:], "'"))
	}
	return choose(c.typed, c.sources()...)
}

// back returns the nth token before the word, or one that is nothing.
func (c *completer) back(n int) sql.Token {
	if n > len(c.before) {
		return sql.Token{}
	}
	return c.before[len(c.before)-n]
}

func (c *completer) command(line string) completion {
	name, arguments, hasArguments := strings.Cut(line, " ")
	if !hasArguments {
		return choose(name, func() (names []string) {
			for _, known := range slices.Concat(commands()...) {
				names = append(names, known.name())
			}
			return names
		})
	}
	c.typed = strings.TrimLeft(arguments, " ")
	switch known, _ := findCommand(name); {
	case known.usage == "FILE":
		return choose(c.typed, files(c.typed, ""))
	case strings.Contains(known.usage, "|"):
		return choose(c.typed, func() []string { return strings.Split(strings.Trim(known.usage, "[]"), "|") })
	case name == `\df`:
		return choose(c.typed, c.functions(""))
	case name == `\dn`:
		return choose(c.typed, c.schemas(""))
	case known.usage != "[PATTERN]" || name == `\du`:
		return completion{}
	}
	if schema, rest, isQualified := strings.Cut(c.typed, "."); isQualified {
		return choose(rest, c.relationsIn(sql.FoldName(schema)))
	}
	return choose(c.typed, c.ownRelations(), c.otherRelations())
}

// sources returns what may follow the tokens, the likeliest first.
func (c *completer) sources() []source {
	last, keywords := c.back(1), c.words(strings.Join(sql.Keywords(), ","))
	switch phrase := c.phrase(); {
	case len(c.before) == 0:
		return []source{c.words(statementWords)}
	case last.Is("."):
		return []source{c.columnsOf(c.back(2).Text), c.relationsIn(c.back(2).Text)}
	case last.Is("::"):
		return []source{c.words(typeWords)}
	case phrase != "":
		return []source{c.words(phrase), c.columns(), keywords}
	case c.wantsRelation():
		return []source{c.ownRelations(), union(c.words(relationWords), c.otherRelations()), c.columns(), keywords}
	case c.followsOperand() && c.before[0].Is("create", "alter") && c.back(2).Is("(", ",", "add", "column") && c.clause() != "select":
		return []source{c.words(typeWords), keywords}
	case c.followsOperand() && c.count("case") > c.count("end"):
		return []source{c.words(caseWords), keywords}
	case c.followsOperand():
		return []source{c.words(clauseWords), keywords}
	}
	return []source{c.columns(), union(c.words(operandWords), c.functions("(")), keywords}
}

// phrase returns the keywords that go on from the last two or the last one, if only a few can.
func (c *completer) phrase() string {
	if c.back(1).Kind != sql.Word || c.back(2).Is(".") {
		return ""
	}
	if next, ok := phrases[c.back(2).Text+" "+c.back(1).Text]; ok {
		return next
	}
	return phrases[c.back(1).Text]
}

func (c *completer) wantsRelation() bool {
	last := c.back(1)
	return last.Is(relationLeads...) || last.Is("(") && c.back(2).Is(windowFunctions...) ||
		last.Is(",") && c.clause() == "from" || last.Is("for") && c.before[0].Is("advance") || last.Is("create") && c.before[0].Is("show")
}

// clause returns the keyword of the clause that the cursor is in, or "(" within a call or a list.
func (c *completer) clause() string {
	depth := 0
	for _, token := range slices.Backward(c.before) {
		switch {
		case token.Is(")"):
			depth++
		case depth == 0 && token.Is("(", "select", "from", "where", "by", "having", "set", "returning"):
			return token.Text
		case token.Is("("):
			depth--
		}
	}
	return ""
}

func (c *completer) count(keyword string) (n int) {
	for _, token := range c.before {
		if token.Is(keyword) {
			n++
		}
	}
	return n
}

func (c *completer) followsOperand() bool {
	last := c.back(1)
	if last.Is("*") {
		return c.back(2).Is("select", ",", ".")
	}
	return last.Is(")", "]", "end", "null", "true", "false", "desc", "asc") ||
		last.Kind != sql.Symbol && !last.IsReserved && !last.Is("by", "set", "between")
}

// words gives the keywords of a list with commas. As in psql they are in upper case, unless the user types in lower.
func (c *completer) words(list string) source {
	if first, _ := utf8.DecodeRuneInString(c.typed); !unicode.IsLower(first) {
		list = strings.ToUpper(list)
	}
	return func() []string { return strings.Split(list, ",") }
}
