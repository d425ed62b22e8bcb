package shell

import (
	"slices"

	"github.com/flowsql/flowsql/sql"
)

// What completion knows of the grammar: lists of the words that may come at a place.
const (
	statementWords = "advance,alter,begin,checkpoint,close,comment on,commit,copy,create,deallocate,declare,delete from,drop,execute,explain," +
		"fetch,grant,insert into,prepare,refresh materialized view,release,reset,revoke,rollback,savepoint,select,set,show,table,truncate,update,values,with"
	objectWords   = "function,index,materialized view,schema,sequence,sink,stream,table,user,view"
	relationWords = "cumulate(,hop(,lateral,session(,tumble(,generate_series(,unnest("
	operandWords  = "case,cast(,coalesce(,distinct,exists,false,greatest(,interval,least(,not,null,nullif(,select,true"
	clauseWords   = "accumulating,allowed lateness,and,as,asc,asof,between,cross join,desc,discarding,early,emit,except,from,full join," +
		"group by,having,ilike,in,intersect,is,join,late,left join,like,limit,not,offset,on,or,order by,over,retracting,returning," +
		"right join,rows,select,set,union,using,values,where,with"
	caseWords = "and,else,end,or,then,when"
	typeWords = "bigint,boolean,bytea,date,double precision,integer,interval,json,jsonb,numeric,real,smallint,text,time,timestamp,timestamptz,uuid,varchar"
	paceWords = "after delay,every"
)

// phrases has what may follow a keyword, or two.
var phrases = map[string]string{
	"create": objectWords + ",or replace,temporary,unique index", "or replace": "function,materialized view,view",
	"drop": objectWords + ",column,constraint", "alter": objectWords + ",column", "materialized": "view",
	"show": "all,create,queries,sinks,streams,tables,views", "show create": "", "explain": "analyze," + statementWords,
	"insert": "into", "delete": "from", "group": "by", "order": "by", "partition": "by", "primary": "key",
	"advance": "clock to,watermark for", "allowed": "lateness", "early": paceWords, "late": paceWords,
	"emit": "after,changes,every,final,on window close,stream,trigger", "after": "delay,watermark", "emit stream": "after,changes,every",
	"after watermark": "accumulating,allowed lateness,discarding,early,late,retracting",
}

var (
	relationLeads   = []string{"from", "join", "into", "update", "table", "stream", "view", "truncate", "copy"}
	windowFunctions = []string{"tumble", "hop", "session", "cumulate"}
)

// mention is a relation that a statement names.
type mention struct {
	schema, name, alias string
	isWindowed          bool
}

func mentionsIn(tokens []sql.Token) (mentions []mention) {
	const lookahead = 8
	tokens = append(tokens, make([]sql.Token, lookahead)...)
	isName := func(t sql.Token) bool { return t.Kind == sql.QuotedName || t.Kind == sql.Word && !t.IsReserved }
	inFrom := false
	for i, token := range tokens[:len(tokens)-lookahead] {
		inFrom = token.Is("from") || inFrom && !token.Is("select", "where", "group", "order", "having")
		if !token.Is(relationLeads...) && (!inFrom || !token.Is(",")) {
			continue
		}
		var m mention
		rest := tokens[i+1:]
		if m.isWindowed = rest[0].Is(windowFunctions...) && rest[1].Is("("); m.isWindowed {
			rest = rest[2:]
		}
		if !isName(rest[0]) {
			continue
		}
		if rest[1].Is(".") {
			m.schema, rest = rest[0].Text, rest[2:]
		}
		if m.name = rest[0].Text; m.isWindowed {
			rest = rest[max(slices.IndexFunc(rest, func(t sql.Token) bool { return t.Is(")") }), 0):]
		}
		if rest[1].Is("as") {
			rest = rest[1:]
		}
		if isName(rest[1]) {
			m.alias = rest[1].Text
		}
		mentions = append(mentions, m)
	}
	return mentions
}
