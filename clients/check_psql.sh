# shellcheck shell=bash
# psql: the backslash commands, COPY, errors and scripts.
. ./common.sh

sql() { local each args=(); for each; do args+=(-c "$each"); done; "$PSQL" -XwAtq "${args[@]}"; }
load() { "$PSQL" -Xwq -v ON_ERROR_STOP=1 -f "$1"; }
script() { printf '%s\n' "$@" | "$PSQL" -XwAt; echo "exit $?"; }
ours() { local out; out=$(sql "$1") && grep '|acc_' <<<"$out" | cut -d'|' -f1-3; }
described() { "$PSQL" -XwA -c "$1"; }
interrupted() { timeout --foreground --preserve-status -s INT 1 "$PSQL" -Xwc 'SELECT pg_sleep(20)'; echo "exit $?"; }
copied() { # out to a file, back in from it, and out again
    local file; file=$(mktemp)
    sql "\\copy acc_items TO '$file' $1" 'DELETE FROM acc_items' "\\copy acc_items FROM '$file' $1" "$everything"
    rm "$file"
}
followed() { # each line must come before the next write is made
    local write line reader changes
    exec {changes}< <(exec stdbuf -oL "$PSQL" -Xwc 'COPY (SELECT id FROM acc_notes EMIT CHANGES) TO STDOUT CSV' 2>&1)
    reader=$!
    for write in 'INSERT INTO acc_notes VALUES (1)' 'INSERT INTO acc_notes VALUES (2)' 'DELETE FROM acc_notes WHERE id = 1'; do
        sql "$write" && read -r -t 20 -u "$changes" line && echo "$line"
    done
    kill -INT "$reader"
    cat <&"$changes"
}

everything='SELECT * FROM acc_items ORDER BY id'
rows='1|t|7|9007199254740993|1.5|0.1|1234567.80|Zoë'\''s|A-1|2024-02-29|13:14:15|2024-02-29 13:14:15.123456|2024-02-29 11:14:15+00|1 day 02:03:04|\x00ff10|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{"k": [1, null]}|{1,NULL,3}|{"a b",c}
2|f|-32768|-1|-0.25|1e+100|-0.05|||1969-12-31|00:00:00|1999-12-31 23:59:59.5|1969-12-31 23:59:59+00|-00:00:01|\x|00000000-0000-0000-0000-000000000000|[]|{}|{""}
3|||||||nulls|||||||||||'

check 'every type as text' "$rows" sql "$everything"
check 'numbers align right' $' id | name  \n----+-------\n  3 | nulls\n(1 row)' \
    "$PSQL" -Xwc 'SELECT id, name FROM acc_items WHERE id = 3'
check '\l' 'flowsql|…|UTF8|…' sql '\l flowsql'
check '\dn' '…public|…' sql '\dn'
check '\dt' $'public|acc_items|table\npublic|acc_notes|table' ours '\dt'
check '\dt+ pattern' 'public|acc_notes|table' ours '\dt+ public.acc_n*'
check '\dv' 'public|acc_flagged|view' ours '\dv'
check '\dm' 'public|acc_totals|materialized view' ours '\dm'
check '\d' 'public|acc_flagged|view
public|acc_items|table
public|acc_notes|table
public|acc_totals|materialized view' ours '\d'
check '\d table' 'id|integer||not null|
flag|boolean|||
small|smallint|||
big|bigint|||
ratio|real|||
score|double precision|||
price|numeric(12,2)|||
name|text||not null|
code|character varying(8)|||
born|date|||
opens|time without time zone|||
seen|timestamp without time zone|||
paid|timestamp with time zone|||
span|interval|||
bytes|bytea|||
uid|uuid|||
doc|jsonb|||
nums|integer[]|||
tags|text[]|||' sql '\d acc_items'
check '\d materialized view' $'n|bigint|||\ntotal|numeric|||' sql '\d acc_totals'
check '\d+ table' "Table \"public.acc_notes\"…id|integer||not null|…note|text|||'none'…" described '\d+ acc_notes'
check '\d+ view' '…price|numeric(12,2)|…View definition:…FROM acc_items…' described '\d+ acc_flagged'
check '\sv' 'CREATE OR REPLACE VIEW public.acc_flagged AS…FROM acc_items…' sql '\sv acc_flagged'
check '\df' $'List of functions\nSchema|Name|Result data type|…(0 rows)' described '\df acc_*'
check '\df built-in' '…pg_catalog|upper|text|text|func…' sql '\df upper'
check '\dx' 'List of installed extensions…' described '\dx'
check '\gdesc' $'price|numeric(12,2)\n?column?|integer\nexit 0' script 'SELECT price, id + 1 FROM acc_items \gdesc'
check '\copy text' "$rows" copied ''
check '\copy csv' "$rows" copied 'WITH (FORMAT csv, HEADER)'
check '\copy binary' "$rows" copied 'BINARY'
check '\copy a query' $'id,code\n1,A-1\n2,""\n3,' sql '\copy (SELECT id, code FROM acc_items ORDER BY id) TO STDOUT CSV HEADER'
check 'COPY data in a script' $'COPY 2\n1|a\tb\n2|\nexit 0' \
    script 'COPY acc_notes FROM STDIN;' $'1\ta\\tb' $'2\t\\N' '\.' 'SELECT * FROM acc_notes ORDER BY id;'
check 'bad COPY row loads nothing' $'ERROR:  22P02…line 2…\n0\nexit 0' \
    script '\set VERBOSITY verbose' 'COPY acc_notes (id) FROM STDIN;' 1 two 3 '\.' 'SELECT count(*) FROM acc_notes;'
check 'FETCH_COUNT' "$rows"$'\nexit 0' script '\set FETCH_COUNT 2' "$everything;"
check 'command tags' $'INSERT 0 2\nUPDATE 1\nDELETE 2\nexit 0' \
    script 'INSERT INTO acc_notes VALUES (1), (2);' "UPDATE acc_notes SET note = 'x' WHERE id = 1;" 'DELETE FROM acc_notes;'
check 'several statements in one message' $'…ERROR:…\n0' \
    sql 'INSERT INTO acc_notes VALUES (1); SELECT 1 / (id - 1) FROM acc_items' 'SELECT count(*) FROM acc_notes'
check 'caret counts characters, not bytes' "ERROR:…nope…
LINE 1: SELECT 'éé', nope FROM acc_items;
                     ^…" script "SELECT 'éé', nope FROM acc_items;"
check 'caret on a syntax error' $'ERROR:…\nLINE 2: FROM WHERE;\n             ^…' script 'SELECT id' 'FROM WHERE;'
check 'ON_ERROR_STOP' $'1\nERROR:  42P01\nexit 3' \
    script '\set ON_ERROR_STOP on' '\set VERBOSITY sqlstate' 'SELECT 1;' 'SELECT * FROM acc_nope;' 'SELECT 2;'
check 'failed transaction' $'BEGIN\nERROR:  22012\nERROR:  25P02\nROLLBACK\n2\nexit 0' \
    script '\set VERBOSITY sqlstate' 'BEGIN;' 'SELECT 1 / 0;' 'SELECT 1;' 'COMMIT;' 'SELECT 2;'
check 'notice' 'NOTICE:…acc_nope…' sql 'DROP TABLE IF EXISTS acc_nope'
check 'Ctrl-C' '…ERROR:  canceling statement…exit 1' interrupted
check 'continuous query through COPY' $'+,1\n+,2\n-,1\n…ERROR:  canceling statement…' followed
