"""pyodbc over psqlODBC: the catalog calls, parameters and cursors that isql can't reach."""
import os
from contextlib import closing

import pyodbc

from common import COLUMNS, FOLLOW, ROWS, check, fails, follows, run_dbapi, same


def connect(options=""):
    return pyodbc.connect(os.environ["ODBC"] + ";BoolsAsChar=0;" + options)


@check
def columns(conn):
    found = conn.cursor().columns("acc_items", schema="public").fetchall()
    same([c.column_name for c in found], COLUMNS)
    same([c.column_name for c in found if not c.nullable], ["id", "name"])
    same((found[6].column_size, found[6].decimal_digits, found[8].column_size), (12, 2, 8))


@check
def keys(conn):
    same([key.column_name for key in conn.cursor().primaryKeys("acc_items", schema="public")], ["id"])
    same(conn.cursor().foreignKeys(foreignTable="acc_items", foreignSchema="public").fetchall(), [])


@check
def values_and_parameters(conn):
    for name, value in list(zip(COLUMNS, ROWS[0]))[:12] + [("bytes", b"\x00\xff\x10")]:
        found = conn.execute(f"SELECT {name} FROM acc_items WHERE {name} = ?", value).fetchall()
        same([tuple(row) for row in found], [(value,)])


@check
def error_keeps_the_transaction(conn):
    conn.execute("INSERT INTO acc_notes VALUES (?, ?)", 1, "kept")
    with fails("23505"):  # the driver wraps each statement in a savepoint
        conn.execute("INSERT INTO acc_notes VALUES (?, ?)", 1, "again")
    conn.commit()
    same(conn.execute("SELECT note FROM acc_notes").fetchval(), "kept")


@check
def declare_and_fetch(_):
    with closing(connect("UseDeclareFetch=1;Fetch=2")) as conn:
        same([row.id for row in conn.execute("SELECT id FROM acc_items ORDER BY id")], [1, 2, 3])


@check
def continuous_query_through_fetch(conn):
    conn.execute(f"DECLARE changes CURSOR FOR {FOLLOW}")
    with closing(connect()) as writer:
        writer.autocommit = True
        follows(writer.execute, lambda: conn.execute("FETCH 1 FROM changes").fetchone())


run_dbapi(connect)
