# shellcheck shell=bash
# unixODBC's isql over psqlODBC. It exits 0 after a failed statement, so its output is what counts.
. ./common.sh

sql() { printf '%s\n' "$@" | isql -b -v -3 -d'|' -k "$ODBC"; }
load() { local out; out=$(sql "$(tr '\n' ' ' <"$1" | sed 's/; /\n/g')") && [[ $out != *ERROR* ]] || { echo "$out"; false; }; }
fields() { sql "$2" | grep -E 'acc_|ERROR' | cut -d'|' -f"$1" | LC_ALL=C sort; }

check 'list tables' 'public|acc_flagged|VIEW
public|acc_items|TABLE
public|acc_notes|TABLE
public|acc_totals|MATVIEW' fields 2-4 help
check 'list columns' $'id|4|int4|10\nname|-1|text|8190\nprice|2|numeric|12' fields 4-7 'help acc_flagged'
check 'select' '1|1|9007199254740993|1234567.80|2024-02-29|2024-02-29 13:14:15.123456' \
    sql 'SELECT id, flag, big, price, born, seen FROM acc_items WHERE id = 1'
check 'ODBC escapes' 'A-1' sql "SELECT {fn ucase(code)} FROM acc_items WHERE born = {d '2024-02-29'}"
check 'error, then a query' '…[42P01]…3…' sql 'SELECT * FROM acc_nope' 'SELECT count(*) FROM acc_items'
check 'continuous query through FETCH' $'+|1\n-|1' sql 'DECLARE changes CURSOR FOR SELECT id FROM acc_notes EMIT CHANGES' \
    'INSERT INTO acc_notes VALUES (1)' 'FETCH 1 FROM changes' 'DELETE FROM acc_notes' 'FETCH 1 FROM changes'
