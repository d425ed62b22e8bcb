package textfn

import (
	"bytes"
	"math"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/regex"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

func regexFunctions() []function.Function {
	noFlags, zero, one := constant(""), number(0), number(1)
	return []function.Function{
		define("~", "Whether a regular expression matches part of a string.", regexOperator("", true)...),
		define("!~", "Whether a regular expression matches no part of a string.", regexOperator("", false)...),
		define("~*", "As ~, ignoring the case of ASCII letters.", regexOperator("i", true)...),
		define("!~*", "As !~, ignoring the case of ASCII letters.", regexOperator("i", false)...),
		define("regexp_like", "Whether a regular expression, with flags, matches part of a string.",
			rowwise.WithDefaults(regexTest(text, true), noFlags)...),
		define("regexp_count", "The number of matches, from a start position on and with flags.",
			rowwise.WithDefaults(withPatterns(regexpCount, function.Is(int4), text, text, int4, text), one, noFlags)...),
		define("regexp_instr", "The position of a match, given a start, which match, 1 for its end, flags and a group.",
			rowwise.WithDefaults(withPatterns(regexpInstr, function.Is(int4), text, text, int4, int4, int4, text, int4), one, one, zero, noFlags, zero)...),
		define("regexp_substr", "The text of a match, given a start, which match, flags and a group.",
			rowwise.WithDefaults(withPatterns(regexpSubstr, function.Is(text), text, text, int4, int4, text, int4), one, one, noFlags, zero)...),
		define("regexp_replace", `Replaces the first match, the n-th, or with the flag g all; \1 and \& stand for a group and the match.`,
			slices.Concat(
				rowwise.WithDefaults(withPatterns(replaceByFlags, function.Is(text), text, text, text, text), noFlags),
				rowwise.WithDefaults(withPatterns(replaceByNumber, function.Is(text), text, text, text, int4, int4, text), one, noFlags),
			)...),
		define("regexp_match", "The groups of the first match, or the match itself if there are none.",
			rowwise.WithDefaults(withPatterns(regexpMatch, function.ArrayOf(text), text, text, text), noFlags)...),
		defineSet("regexp_matches", "A row with the groups of the first match, or with the flag g of each.",
			rowwise.WithDefaults(binding(bindRegexpMatches, function.ArrayOf(text), text, text, text), noFlags)...),
	}
}

// maxCachedPatterns bounds the memory of a kernel whose pattern varies from row to row.
const maxCachedPatterns = 32

type patternKey struct{ source, flags string }

// pattern is a regular expression compiled with its flags.
type pattern struct {
	*regex.Regex
	patternKey
	global bool
}

// patterns is a kernel's cache of compiled expressions.
type patterns struct {
	function      string
	acceptsGlobal bool
	last          *pattern
	cached        map[patternKey]*pattern
}

func (c *patterns) get(source, flags []byte) (*pattern, error) {
	if c.last != nil && c.last.source == string(source) && c.last.flags == string(flags) {
		return c.last, nil
	}
	key := patternKey{string(source), string(flags)}
	if c.last = c.cached[key]; c.last != nil {
		return c.last, nil
	}
	p, err := c.compile(key)
	if err != nil {
		return nil, err
	}
	if c.cached == nil || len(c.cached) == maxCachedPatterns {
		c.cached = map[patternKey]*pattern{}
	}
	c.last, c.cached[key] = p, p
	return p, nil
}

func (c *patterns) compile(key patternKey) (p *pattern, err error) {
	p = &pattern{patternKey: key}
	var options regex.Options
	for _, flag := range key.flags {
		if flag == 'g' {
			p.global = true
		} else if err := options.Set(flag); err != nil {
			return nil, err
		}
	}
	if p.global && !c.acceptsGlobal {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `%s() does not support the "global" option`, c.function)
	}
	p.Regex, err = regex.Compile(key.source, options)
	return p, err
}

// search starts a search of the row's first argument for its second, from a character on.
// It returns a pattern that has no matches if that is past the end.
func (c *patterns) search(row *function.Row, flagsArg, start int) (*pattern, error) {
	p, err := c.get(row.Bytes(1), row.Bytes(flagsArg))
	if err != nil {
		return nil, err
	}
	s := row.Bytes(0)
	from := characters.prefix(s, start-1)
	if from == len(s) && start-1 > characters.count(s) {
		from++
	}
	p.Search(s, from)
	return p, nil
}

// skipTo moves to the n-th next match, and reports whether there is one.
func (p *pattern) skipTo(n int) bool {
	for n > 0 && p.Next() {
		n--
	}
	return n == 0
}

// withPatterns returns the overload of a scalar function that needs a cache of patterns.
func withPatterns(newKernel func(*patterns) function.Kernel, result function.Pattern, args ...vector.Kind) function.Overload {
	return binding(func(call *function.Call) {
		call.NewKernel = func() function.Kernel { return newKernel(&patterns{function: call.Function.Name}) }
	}, result, args...)
}

func regexOperator(flags string, wanted bool) []function.Overload {
	return []function.Overload{
		rowwise.WithDefaults(regexTest(text, wanted), constant(flags))[0],
		rowwise.WithDefaults(regexTest(vector.Char, wanted), constant(flags))[0],
	}
}

func regexTest(subject vector.Kind, wanted bool) function.Overload {
	return withPatterns(func(cache *patterns) function.Kernel {
		return func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
			in, sources, flags := columnOf(args[0]), columnOf(args[1]), columnOf(args[2])
			out, valid := make([]bool, n), vector.ValidInAll(n, args...)
			for i := range out {
				if !valid.IsValid(i) {
					continue
				}
				p, err := cache.get(sources.at(i), flags.at(i))
				if err != nil {
					return nil, err
				}
				out[i] = p.Matches(in.at(i)) == wanted
			}
			return vector.Of(boolean.Type(), out, valid), nil
		}
	}, function.Is(boolean), subject, text, text)
}

func substringByPattern() []function.Overload {
	return []function.Overload{
		withPatterns(regexSubstring, function.Is(text), text, text),
		withPatterns(similarSubstring, function.Is(text), text, text, text),
	}
}

// regexSubstring picks out the first group of the first match, or the match if it has no groups.
func regexSubstring(cache *patterns) function.Kernel {
	return func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		out, sources := partsOf(text, args, n), columnOf(args[1])
		for i := range n {
			if !out.valid.IsValid(i) {
				continue
			}
			p, err := cache.get(sources.at(i), nil)
			if err != nil {
				return nil, err
			}
			from, to := -1, -1
			if p.Search(out.at(i), 0); p.Next() {
				from, to = p.Group(min(p.Groups(), 1))
			}
			if from < 0 {
				out.valid = rowwise.WithNull(out.valid, i, n)
			} else {
				out.keep(i, from, to)
			}
		}
		return out.vector(), nil
	}
}

func similarSubstring(cache *patterns) function.Kernel {
	toRegex, extract := rowwise.Append(text, 3, similarToRegex), regexSubstring(cache)
	return func(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		sources, err := toRegex(ctx, []*vector.Vector{args[1], args[2], args[0]}, n)
		if err != nil {
			return nil, err
		}
		return extract(ctx, []*vector.Vector{args[0], sources}, n)
	}
}

// parameter is an integer argument with the range of its values.
type parameter struct {
	name             string
	arg, least, most int
}

const unlimited = math.MaxInt32

func checkParameters(row *function.Row, parameters ...parameter) error {
	for _, p := range parameters {
		if value := intArg(row, p.arg); value < p.least || value > p.most {
			return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": %d`, p.name, value)
		}
	}
	return nil
}

func regexpCount(cache *patterns) function.Kernel {
	return rowwise.Compute(int4, func(row *function.Row) (count int32, err error) {
		if err := checkParameters(row, parameter{"start", 2, 1, unlimited}); err != nil {
			return 0, err
		}
		p, err := cache.search(row, 3, intArg(row, 2))
		for err == nil && p.Next() {
			count++
		}
		return count, err
	})
}

// locate serves regexp_instr and regexp_substr, whose last two arguments are flags and a group.
func (c *patterns) locate(row *function.Row) (from, to int, err error) {
	groupArg := len(row.Args) - 1
	err = checkParameters(row,
		parameter{"start", 2, 1, unlimited}, parameter{"n", 3, 1, unlimited}, parameter{"subexpr", groupArg, 0, unlimited})
	if err != nil {
		return -1, -1, err
	}
	p, err := c.search(row, groupArg-1, intArg(row, 2))
	if err != nil || !p.skipTo(intArg(row, 3)) {
		return -1, -1, err
	}
	group := intArg(row, groupArg)
	if group == 1 && p.Groups() == 0 {
		group = 0
	}
	from, to = p.Group(group)
	return from, to, nil
}

func regexpInstr(cache *patterns) function.Kernel {
	return rowwise.Compute(int4, func(row *function.Row) (int32, error) {
		if err := checkParameters(row, parameter{"endoption", 4, 0, 1}); err != nil {
			return 0, err
		}
		at, end, err := cache.locate(row)
		if at < 0 {
			return 0, err
		}
		if intArg(row, 4) == 1 {
			at = end
		}
		return int32(characters.count(row.Bytes(0)[:at]) + 1), nil
	})
}

func regexpSubstr(cache *patterns) function.Kernel {
	return rowwise.Append(text, rowwise.AllArguments, func(dst []byte, row *function.Row) ([]byte, error) {
		from, to, err := cache.locate(row)
		if from < 0 {
			return nil, err
		}
		return append(dst, row.Bytes(0)[from:to]...), nil
	})
}

func replaceByFlags(cache *patterns) function.Kernel {
	cache.acceptsGlobal = true
	return rowwise.Append(text, rowwise.AllArguments, func(dst []byte, row *function.Row) ([]byte, error) {
		p, err := cache.search(row, 3, 1)
		if err != nil {
			return nil, err
		}
		return p.appendReplaced(dst, row.Bytes(0), row.Bytes(2), 1, p.global), nil
	})
}

func replaceByNumber(cache *patterns) function.Kernel {
	cache.acceptsGlobal = true
	return rowwise.Append(text, rowwise.AllArguments, func(dst []byte, row *function.Row) ([]byte, error) {
		if err := checkParameters(row, parameter{"start", 3, 1, unlimited}, parameter{"n", 4, 0, unlimited}); err != nil {
			return nil, err
		}
		p, err := cache.search(row, 5, intArg(row, 3))
		if err != nil {
			return nil, err
		}
		n := intArg(row, 4)
		return p.appendReplaced(dst, row.Bytes(0), row.Bytes(2), max(n, 1), n == 0), nil
	})
}

// appendReplaced appends s with its n-th match replaced, and with all the later ones too if asked.
func (p *pattern) appendReplaced(dst, s, template []byte, n int, all bool) []byte {
	copied := 0
	for found := p.skipTo(n); found && len(dst) <= rowwise.MaxValueSize; found = all && p.Next() {
		from, to := p.Group(0)
		dst, copied = p.appendTemplate(append(dst, s[copied:from]...), s, template), to
	}
	return append(dst, s[copied:]...)
}

func (p *pattern) appendTemplate(dst, s, template []byte) []byte {
	for len(dst) <= rowwise.MaxValueSize {
		at := bytes.IndexByte(template, '\\')
		if at < 0 || at == len(template)-1 {
			break
		}
		dst = append(dst, template[:at]...)
		switch group := bytes.IndexByte([]byte("&123456789"), template[at+1]); {
		case group >= 0:
			if from, to := p.Group(group); from >= 0 {
				dst = append(dst, s[from:to]...)
			}
		case template[at+1] == '\\':
			dst = append(dst, '\\')
		default:
			dst = append(dst, template[at:at+2]...)
		}
		template = template[at+2:]
	}
	return append(dst, template...)
}

// appendGroups appends the array of the current match's groups.
func (p *pattern) appendGroups(out *vector.Builder, s []byte) {
	for group := min(p.Groups(), 1); group <= p.Groups(); group++ {
		if from, to := p.Group(group); from < 0 {
			out.Child(0).AppendNull()
		} else {
			out.Child(0).AppendBytes(s[from:to])
		}
	}
	out.EndNested()
}

func regexpMatch(cache *patterns) function.Kernel {
	return function.PerRow(textArray, func(row *function.Row, out *vector.Builder) error {
		p, err := cache.search(row, 2, 1)
		if err == nil && p.Next() {
			p.appendGroups(out, row.Bytes(0))
		} else {
			out.AppendNull()
		}
		return err
	})
}

func bindRegexpMatches(call *function.Call) {
	call.NewExpander = func() function.Expander {
		cache := &patterns{acceptsGlobal: true}
		return rowwise.Expand(textArray, rowwise.AllArguments, func(row *function.Row, out *rowwise.Set) error {
			p, err := cache.search(row, 2, 1)
			for more := true; err == nil && more && p.Next(); more = p.global {
				p.appendGroups(out.Columns[0], row.Bytes(0))
				err = out.EndRow()
			}
			return err
		})
	}
}
