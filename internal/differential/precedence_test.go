//go:build unix

package differential

import "strings"

// operators are templates by the type of their result. They are filled mostly without
// parentheses, so each server must find the operands for itself.
var operators = map[string][]string{
	"int": {
		"«int» «+¦-¦*¦+¦-¦*¦/¦%» «int»", "«int» «&¦|¦#¦<<¦>>» «int»", "«int»«+¦-¦*»«int»", "«-¦+¦~¦@» «int»", "-«int»",
		"«int» OPERATOR(«pg_catalog.¦»«+¦-¦*») «int»", "OPERATOR(pg_catalog.-) «int»", "«num»::int", "«bool»::int", "«text»::int",
		"«array»[«int»]", "«timestamp»::date - «timestamp»::date", "CASE WHEN «bool» THEN «int» ELSE «int» END",
		"CASE «int» WHEN «int» THEN «int» END", "position(«text» IN «text»)", "CAST(«num» AS int)", "(SELECT «int»)",
	},
	"num": {
		"«num» «+¦-¦*¦/» «num»", "«int» «+¦-¦*¦/» «num»", "«num» «+¦-¦*» «int»", "«int» ^ «1¦2¦- 1¦-2¦+ 2¦@ 2»", "«int» ^ 2 ^ «int»",
		"«-¦@¦|/¦||/» «num»", "«int»::float8", "«int»::double precision", "extract(hour FROM «timestamp»)::float8",
	},
	"text": {
		"«text» || «text»", "«text» || «int»", "«int» || «text»", "«text» || «bool»", "«int»::text", "«bool»::text", `«text» COLLATE "C"`,
		"«json» ->> «int»", "«json» ->> «text»", "substring(«text» FROM «int» FOR «int»)", "trim(«LEADING¦BOTH» «text» FROM «text»)",
		"«text»::character varying(2)", "overlay(«text» PLACING «text» FROM «int»)",
	},
	"bool": {
		"«bool» «AND¦OR» «bool»", "«bool» «AND¦OR» «bool»", "NOT «bool»", "NOT «bool»",
		"«int» «=¦<>¦!=¦<¦<=¦>¦>=» «int»", "«int»«=¦<¦>=¦!=»«int»", "«num» «=¦<¦>=» «int»", "«bool» «=¦<>¦<¦>» «bool»", "«text» «=¦<¦>» «text»",
		"«bool» IS «NOT ¦»«TRUE¦FALSE¦UNKNOWN¦NULL»", "«int» «IS NULL¦IS NOT NULL¦ISNULL¦NOTNULL»", "«text» IS «NOT ¦»«NULL¦NORMALIZED»",
		"«int» IS «NOT ¦»DISTINCT FROM «int»", "«bool» IS «NOT ¦»DISTINCT FROM «bool»",
		"«int» «NOT ¦»BETWEEN «SYMMETRIC ¦¦»«int» AND «int»", "«bool» «NOT ¦»BETWEEN «bool» AND «bool»",
		"«int» «NOT ¦»IN («int», «int»)", "«bool» «NOT ¦»IN («bool», «bool»)", "«int» «NOT ¦»IN (SELECT «int»)",
		"«int» «=¦<¦<>» «ANY¦ALL¦SOME» («array»)", "«bool» «=¦<» «ANY¦ALL» (SELECT «bool»)", "«text» «NOT ¦»«LIKE¦ILIKE» ANY (ARRAY[«text»])",
		"«text» «NOT ¦»«LIKE¦ILIKE¦SIMILAR TO» «text»", "«text» «NOT ¦»LIKE «text» ESCAPE «'#'¦'' || '#'»", "«text» «~¦!~¦~*¦~~¦^@» «text»",
		"«array» «@>¦<@¦&&¦=» «array»", "«json» «@>¦=» «json»", "«json» ? «text»", "«timestamp» «<¦=» «timestamp»",
		"(«int», «int») «=¦<¦>=¦IS DISTINCT FROM» («int», «int»)", "«int»::boolean", "EXISTS (SELECT WHERE «bool»)",
		"(«timestamp», «timestamp») OVERLAPS («timestamp», «interval»)",
	},
	"array":    {"«array» || «array»", "«array» || «int»", "«int» || «array»", "ARRAY[«int», «int»]", "«array»[«int»:«int»]"},
	"json":     {"«json» -> «int»", "«json» -> «text»", "«json» || «json»", "«json» - «int»", "«json» #> '{1}'"},
	"interval": {"«interval» «+¦-» «interval»", "«interval» * «int»", "«int» * «interval»", "- «interval»", "«timestamp» - «timestamp»"},
	"timestamp": {
		"«timestamp» «+¦-» «interval»", "«timestamp» AT TIME ZONE «'Asia/Tokyo'¦'UTC'¦'America/Lima'::text¦'U' || 'TC'»",
		"«timestamp» AT TIME ZONE INTERVAL '2' HOUR", "«timestamp»::timestamp with time zone",
	},
}

var operands = map[string][]string{
	"int":       {"0", "1", "2", "3", "5", "7", "a", "b", "t.a", "id"},
	"num":       {"1.5::float8", "2::float8", "f", "float8 '0.25'"},
	"text":      {"'1'::text", "'1%'::text", "text '2'", "s", "'a'", "'12'"},
	"bool":      {"true", "false", "true", "false", "p", "p", "NULL::boolean"},
	"array":     {"(ARRAY[1, 2, 3])", "('{3,NULL}'::int[])", "(ARRAY[a, b])"},
	"json":      {`'[1, [2, 3], {"a": 4}]'::jsonb`, `jsonb '{"a": [5, 6], "1": {"2": 7}}'`},
	"interval":  {"INTERVAL '1' DAY", "interval '90 minutes'", "'2 hours'::interval"},
	"timestamp": {"TIMESTAMP '2024-01-31 10:00'", "'2024-03-01'::timestamp", "TIMESTAMP WITH TIME ZONE '2024-01-01 05:00+02'"},
}

func precedenceTrial(d dice) trial {
	e := d.bare(d.oneOf("bool", "bool", "bool", "int", "int", "num", "text", "timestamp", "array"), 2+d.IntN(3))
	// An operator without a space after it must not start a comment by chance.
	return trial{sql: "SELECT " + strings.ReplaceAll(e, "--", "- -") + " FROM t1 t", mayFail: true}
}

func (d dice) bare(kind string, depth int) string {
	if depth == 0 {
		return pick(d, operands[kind])
	}
	return d.fill(pick(d, operators[kind]), func(kind string) string {
		operand := d.bare(kind, d.IntN(depth))
		if d.percent(12) {
			return "(" + operand + ")"
		}
		return operand
	})
}
