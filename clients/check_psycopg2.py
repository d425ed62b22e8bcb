"""psycopg2: the simple protocol, with parameters spliced in as literals and an implicit BEGIN."""
import io
from contextlib import closing

import psycopg2
from psycopg2.extras import Json, execute_values, register_uuid

from common import EVERYTHING, FOLLOW, OIDS, ROWS, check, fails, follows, run_dbapi, same, wrapped

register_uuid()


def rows(conn, sql, *params):
    cur = conn.cursor()
    cur.execute(sql, params or None)
    return [tuple(bytes(v) if isinstance(v, memoryview) else v for v in row) for row in cur]


@check
def every_type(conn):
    same(rows(conn, EVERYTHING), ROWS)


@check
def description_without_rows(conn):
    cur = conn.cursor()
    cur.execute("SELECT * FROM acc_items LIMIT 0")
    same([c.type_code for c in cur.description], OIDS)
    price, code = cur.description[6], cur.description[8]
    same((price.precision, price.scale, code.internal_size), (12, 2, 8))


@check
def every_type_as_a_parameter(conn):
    cur = conn.cursor()
    cur.execute("DELETE FROM acc_items")
    execute_values(cur, "INSERT INTO acc_items VALUES %s", wrapped(Json))
    same(cur.rowcount, 3)
    same(rows(conn, EVERYTHING), ROWS)


@check
def lists_and_backslashes(conn):
    same(rows(conn, "SELECT id, %s FROM acc_items WHERE id IN %s AND id = ANY(%s)", "a\\b'", (1, 2), [2, 3]),
         [(2, "a\\b'")])


@check
def server_side_cursor(conn):
    with conn.cursor("Named cursor") as cur:
        cur.execute("SELECT id FROM acc_items ORDER BY id")
        same([cur.fetchmany(2), cur.fetchmany(2), cur.fetchmany(2)], [[(1,), (2,)], [(3,)], []])


@check
def copy(conn):
    cur, out = conn.cursor(), io.StringIO()
    cur.copy_from(io.StringIO("1\ta,b\n2\t\\N\n"), "acc_notes", columns=("id", "note"))
    cur.copy_expert("COPY (SELECT * FROM acc_notes ORDER BY id) TO STDOUT WITH CSV HEADER", out)
    same(out.getvalue(), 'id,note\n1,"a,b"\n2,\n')


@check
def commit_and_rollback(conn):
    conn.cursor().execute("INSERT INTO acc_notes VALUES (1)")
    conn.commit()
    conn.cursor().execute("INSERT INTO acc_notes VALUES (2)")
    same(rows(conn, "SELECT count(*) FROM acc_notes"), [(2,)])
    conn.rollback()
    same(rows(conn, "SELECT * FROM acc_notes"), [(1, "none")])


@check
def failed_transaction(conn):
    with fails("23505"):
        conn.cursor().execute("INSERT INTO acc_notes VALUES (1), (1)")
    same(conn.get_transaction_status(), psycopg2.extensions.TRANSACTION_STATUS_INERROR)
    with fails("25P02"):
        rows(conn, "SELECT 1")
    conn.rollback()
    same(rows(conn, "SELECT count(*) FROM acc_notes"), [(0,)])


@check
def read_only_connection(conn):
    conn.set_session(isolation_level="READ COMMITTED", readonly=True)
    same(rows(conn, "SELECT n FROM acc_totals"), [(3,)])
    with fails("25006"):
        conn.cursor().execute("DELETE FROM acc_items")


@check
def statement_timeout(conn):
    conn.cursor().execute("SET statement_timeout = 200")
    with fails("57014"):
        rows(conn, "SELECT pg_sleep(20)")


@check
def continuous_query_through_a_named_cursor(conn):
    with closing(psycopg2.connect("")) as writer, conn.cursor("changes") as cur:
        writer.autocommit = True
        cur.execute(FOLLOW)
        follows(writer.cursor().execute, cur.fetchone)


run_dbapi(lambda: psycopg2.connect(""))
