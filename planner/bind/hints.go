package bind

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

// hints says what to write instead. Each key is the names that get its hint, with spaces between them.
type hints map[string]string

// add gives an error the hint for a name, if there is one. In a hint, NAME stands for the name.
func (h hints) add(err *sqlerr.Error, name string) *sqlerr.Error {
	for names, hint := range h {
		if slices.Contains(strings.Fields(names), name) {
			return err.WithHint("%s", strings.ReplaceAll(hint, "NAME", name))
		}
	}
	return err
}

const processingTimeHint = "Use now(). For windows in processing time, declare a column such as ts timestamptz DEFAULT now(), with WATERMARK FOR ts AS now()."

// otherFunctions has the functions and operators of DuckDB, Flink, MySQL and Spark.
var otherFunctions = hints{
	"read_csv read_csv_auto read_parquet parquet_scan read_json read_json_auto read_ndjson": "Name the file itself, as in FROM 'name.csv'. " +
		"To give options, use CREATE TABLE name WITH (path = '...', option = ...).",
	"range sequence":  "Use generate_series(first, last).",
	"explode flatten": "Use unnest(array), or jsonb_array_elements(value).",

	"median":                            "Write percentile_cont(0.5) WITHIN GROUP (ORDER BY x).",
	"quantile quantile_cont percentile": "Write percentile_cont(fraction) WITHIN GROUP (ORDER BY x).",
	"quantile_disc":                     "Write percentile_disc(fraction) WITHIN GROUP (ORDER BY x).",
	"approx_quantile percentile_approx": "Use approx_percentile(x, fraction).",
	"count_if countif":                  "Write count(*) FILTER (WHERE condition).",
	"first argmin":                      "Use arg_min(x, ordering), or any_value(x).",
	"last argmax":                       "Use arg_max(x, ordering), or any_value(x).",
	"group_concat listagg":              "Use string_agg(x, ',').",
	"list collect collect_list":         "Use array_agg(x).",
	"collect_set":                       "Use array_agg(DISTINCT x).",
	"mean":                              "Use avg(x).",
	"ifnull nvl":                        "Use coalesce(x, otherwise).",
	"isnull":                            "Write x IS NULL, or coalesce(x, otherwise).",
	"if iff iif nvl2":                   "Write CASE WHEN condition THEN x ELSE y END.",
	"typeof":                            "Use pg_typeof(x).",
	"rand":                              "Use random().",
	"len":                               "Use length(text), or cardinality(array).",
	"size array_size":                   "Use cardinality(array).",
	"array_contains list_contains":      "Write x = ANY (array).",
	"instr locate charindex contains":   "Use strpos(text, part), which gives 0 if the part is not there.",
	"split str_split string_split":      "Use string_to_array(text, delimiter), or split_part(text, delimiter, n).",
	"regexp_extract":                    "Use regexp_substr(text, pattern), or regexp_match(text, pattern) for the groups.",
	"json_extract json_extract_string json_value get_json_object": "Use x -> 'key', or x ->> 'key' for text, or jsonb_path_query_first(x, '$.path').",

	"year quarter month week day hour minute second epoch": "Write extract(NAME FROM x).",
	"dayofmonth dayofweek dayofyear weekday weekofyear":    "Write extract(dow FROM x), or with day, isodow, doy or week.",
	"unix_timestamp": "Write extract(epoch FROM x).",
	"from_unixtime to_timestamp_ltz epoch_ms": "Use to_timestamp(seconds).",
	"datediff date_diff timestampdiff":        "Subtract: b::date - a::date gives days, and extract(epoch FROM b - a) gives seconds.",
	"dateadd date_add date_sub timestampadd":  "Add or subtract an interval, as in x + INTERVAL '1 day'.",
	"date_format strftime format_date":        "Use to_char(x, 'YYYY-MM-DD HH24:MI:SS').",
	"str_to_date strptime parse_date":         "Use to_timestamp(text, 'YYYY-MM-DD HH24:MI:SS'), or to_date(text, 'YYYY-MM-DD').",
	"curdate today":                           "Write current_date.",
	"getdate sysdate":                         "Use now().",
	"proctime":                                processingTimeHint,

	"==":  "Write =.",
	"<=>": "Write IS NOT DISTINCT FROM.",
	"//":  "Write /, which drops the fraction if both sides are integers.",
	"`":   `Put a name in double quotes, as in "name", and not in backticks.`,
}

var otherTypes = hints{
	"string varchar2 nvarchar tinytext mediumtext longtext clob": "Use text.",
	"double float64":                       "Use double precision.",
	"float32":                              "Use real.",
	"number":                               "Use numeric.",
	"tinyint utinyint byte short int16":    "Use smallint.",
	"mediumint usmallint int32":            "Use integer.",
	"long uinteger int64":                  "Use bigint.",
	"hugeint ubigint":                      "Use numeric(38).",
	"datetime datetime2 timestamp_ntz":     "Use timestamp.",
	"timestamp_ltz timestamp_tz":           "Use timestamptz.",
	"blob binary varbinary bytes longblob": "Use bytea.",
	"map struct variant object":            "Use jsonb.",
}

// otherColumns has the names that are columns or values only elsewhere.
var otherColumns = hints{
	"window_start window_end window_time": "A window adds NAME: write FROM TUMBLE(input, time_column, '1 minute'), or HOP, SESSION or CUMULATE.",
	"now sysdate":                         "For the time, write now().",
	"proctime":                            processingTimeHint,
	"rowtime":                             "The event time is the column that the stream's WATERMARK names.",
}

// hintAtSpelling is deferred in a call of a function that the library lacks. It also explains an
// argument that fails first, since that may be the function's own syntax, as in datediff(day, a, b).
func hintAtSpelling(e *ast.Call) {
	switch cause := recover().(type) {
	case nil:
	case refusal:
		if cause.err.Hint == "" && cause.err.Code == sqlerr.UndefinedColumn {
			if hinted := otherFunctions.add(cause.err, e.Name); hinted.Hint != "" {
				cause.err = hinted.WithHint("There is no function %s either. %s", e.Name, hinted.Hint)
			}
		}
		panic(cause)
	default:
		panic(cause)
	}
}

func undefinedType(name string) *sqlerr.Error {
	known := []string{"integer", "bigint", "smallint", "boolean", "decimal", "float"}
	for _, t := range vector.NamedTypes() {
		known = append(known, t.Kind.InternalName())
	}
	return otherTypes.add(sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", name).Suggest(name, known), name)
}

func undefinedColumn(name string, s *scope) *sqlerr.Error {
	err := otherColumns.add(sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", name), name)
	switch {
	case slices.ContainsFunc(s.block.targets, func(t ast.Target) bool { return t.Alias == name }):
		return err.WithHint("An alias of the select list can stand only alone, in GROUP BY or ORDER BY. Repeat its expression, or use a subquery.")
	case name != strings.ToLower(name) || strings.ContainsAny(name, " -/.:@%‘’“”"):
		err = err.WithHint("A string goes in straight single quotes, as in 'text'. Double quotes make a name.")
	}
	return err.Suggest(name, namesOf(s.attributes))
}
