package jsonpath

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function/textfn/regex"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// maxTokens bounds the depth of both the parser and the closures that it makes.
const maxTokens = 10_000

// Compile reads a path.
func Compile(text string) (*Path, error) {
	p := &parser{tokens: tokens{rest: tokenPattern.FindAllString(text, maxTokens+1)}}
	switch {
	case len(p.rest) == 0:
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, text)
	case len(p.rest) > maxTokens:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a jsonpath can have at most %d tokens", maxTokens)
	}
	lax := p.accept("lax") || !p.accept("strict")
	whole := p.disjunction()
	if len(p.rest) > 0 {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Path{whole.asItems(), whole.asProbe(), lax}, nil
}

type parser struct {
	tokens
	filters, subscripts int // How many enclose the next token.
}

// term is an expression or else a condition. What follows a bracket may be either.
type term struct {
	items expression
	holds condition
	// probe, if set, stands for items where it only matters whether there are any.
	probe expression
}

func (t term) asProbe() expression {
	if t.probe != nil {
		return t.probe
	}
	return t.asItems()
}

func (t term) asItems() expression {
	if t.holds != nil {
		return t.holds.asItem()
	}
	return t.items
}

func (p *parser) expression(t term) expression {
	if t.holds != nil {
		p.unexpected()
	}
	return t.items
}

func (p *parser) condition(t term) condition {
	if t.holds == nil {
		p.unexpected()
	}
	return t.holds
}

func (p *parser) disjunction() term {
	t := p.conjunction()
	for p.accept("||") {
		t = term{holds: or(p.condition(t), p.condition(p.conjunction()))}
	}
	return t
}

func (p *parser) conjunction() term {
	t := p.predicate()
	for p.accept("&&") {
		t = term{holds: and(p.condition(t), p.condition(p.predicate()))}
	}
	return t
}

func (p *parser) bracketed() term {
	if p.expect("("); p.err != nil {
		return term{}
	}
	t := p.disjunction()
	p.expect(")")
	return t
}

// delimited reads a condition that ends with a bracket.
func (p *parser) delimited() condition {
	if p.accept("exists") {
		t := p.bracketed()
		p.expression(t)
		return exists(t.asProbe())
	}
	return p.condition(p.bracketed())
}

func (p *parser) predicate() term {
	if p.accept("!") {
		return term{holds: not(p.delimited())}
	}
	if strings.EqualFold(p.peek(), "exists") {
		return term{holds: p.delimited()}
	}
	left := p.sum()
	if answers, found := comparisons[p.peek()]; found {
		p.expect(p.peek())
		return term{holds: comparison(answers, p.expression(left), p.expression(p.sum()))}
	}
	switch {
	case p.accept("is"):
		p.expect("unknown")
		return term{holds: isUnknown(p.condition(left))}
	case p.accept("starts"):
		if p.expect("with"); !isString(p.peek()) && !isVariable(p.peek()) {
			p.unexpected()
		}
		return term{holds: startsWith(p.expression(left), p.primary().items)}
	case p.accept("like_regex"):
		return term{holds: likeRegex(p.expression(left), p.regex())}
	}
	return left
}

// lineModes turns the flags s and m into the flag with their meaning among PostgreSQL's own.
var lineModes = map[[2]bool]string{{false, false}: "p", {true, false}: "s", {false, true}: "n", {true, true}: "w"}

func (p *parser) regex() *regex.Regex {
	pattern, flags := string(p.textOf(p.take(isString))), ""
	if p.accept("flag") {
		flags = string(p.textOf(p.take(isString)))
	}
	has := func(flag string) bool { return strings.Contains(flags, flag) }
	own := lineModes[[2]bool{has("s"), has("m")}]
	switch {
	case strings.Trim(flags, "ismxq") != "":
		p.fail(sqlerr.New(sqlerr.SyntaxError, "unrecognized flag in %q of like_regex", flags))
	case has("q"):
		own = "q"
	case has("x"):
		p.fail(sqlerr.Unsupported("the flag x of like_regex"))
	}
	options := regex.Options{IgnoreCase: has("i")}
	p.fail(options.Set(rune(own[0])))
	compiled, err := regex.Compile(pattern, options)
	p.fail(err)
	return compiled
}

func (p *parser) sum() term     { return p.chain(p.product, "+", "-") }
func (p *parser) product() term { return p.chain(p.unary, "*", "/", "%") }

// chain reads operands with any of the operators between them.
func (p *parser) chain(operand func() term, operators ...string) term {
	t := operand()
	for operator := p.peek(); slices.Contains(operators, operator); operator = p.peek() {
		p.expect(operator)
		t = term{items: arithmetic(operator, p.expression(t), p.expression(operand()))}
	}
	return t
}

func (p *parser) unary() term {
	if operator := p.peek(); p.accept("+") || p.accept("-") {
		operand := p.expression(p.unary())
		return term{items: signed(operator, operand, false), probe: signed(operator, operand, true)}
	}
	t := p.primary()
	for apply := p.step(); apply != nil; apply = p.step() {
		t = term{items: t.asItems().then(apply)}
	}
	return t
}

func (p *parser) primary() term {
	var e expression
	switch token := p.peek(); {
	case token == "(":
		return p.bracketed()
	case token == "$":
		e = root
	case token == "@" && p.filters > 0:
		e = current
	case strings.EqualFold(token, "last") && p.subscripts > 0:
		e = lastIndex
	case token == "true", token == "false", token == "null":
		e = constant([]byte(token))
	case isVariable(token):
		e = variable(p.textOf(token[1:]))
	case isString(token):
		e = constant(jsonb.AppendString(nil, p.textOf(token)))
	case isNumber(token):
		n, err := decimal.Parse([]byte(token))
		p.fail(err)
		e = constant(n.Append(nil))
	}
	p.take(func(token string) bool { return e != nil && token != "" })
	return term{items: e}
}

// step returns nil if no accessor, method or filter comes next.
func (p *parser) step() step {
	switch {
	case p.accept("?"):
		p.filters++
		defer func() { p.filters-- }()
		return filter(p.condition(p.bracketed()))
	case p.accept("["):
		defer p.expect("]")
		if p.accept("*") {
			return allElements
		}
		return elements(p.subscriptList())
	case !p.accept("."):
		return nil
	case p.accept("*"):
		return unwrapping(allMembers)
	case p.accept("**"):
		return descendants(p.levels())
	}
	name := p.take(func(token string) bool { return isString(token) || isWord(token) && (token[0] < '0' || token[0] > '9') })
	if p.peek() == "(" {
		return p.method(strings.ToLower(name))
	}
	return member(p.textOf(name))
}

var methods = map[string]step{
	"type": typeOf, "size": size, "double": unwrapping(double), "abs": numericMethod("abs", decimal.Decimal.Abs),
	"floor": numericMethod("floor", decimal.Decimal.Floor), "ceiling": numericMethod("ceiling", decimal.Decimal.Ceil),
}

func (p *parser) method(name string) step {
	if name == "datetime" || name == "keyvalue" {
		p.fail(sqlerr.Unsupported("the jsonpath method .%s()", name))
	} else if methods[name] == nil {
		p.unexpected()
	}
	p.expect("(")
	p.expect(")")
	return methods[name]
}

func (p *parser) subscriptList() (list []subscript) {
	p.subscripts++
	for more := true; more; more = p.accept(",") {
		from := p.expression(p.sum())
		to := from
		if p.accept("to") {
			to = p.expression(p.sum())
		}
		list = append(list, subscript{from, to})
	}
	p.subscripts--
	return list
}

func (p *parser) levels() (first, last int) {
	if !p.accept("{") {
		return 0, deepest
	}
	defer p.expect("}")
	if first = p.level(); p.accept("to") {
		return first, p.level()
	}
	return first, first
}

func (p *parser) level() int {
	if p.accept("last") {
		return deepest
	}
	level, err := strconv.ParseInt(p.peek(), 10, 32)
	p.take(func(string) bool { return err == nil })
	return int(level)
}
