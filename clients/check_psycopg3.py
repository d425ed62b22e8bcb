"""psycopg 3: the extended protocol, with text and binary parameters mixed in one Bind."""
import psycopg
from psycopg.types import TypeInfo
from psycopg.types.json import Jsonb

from common import COLUMNS, EVERYTHING, FOLLOW, OIDS, ROWS, check, fails, follows, run_dbapi, same, wrapped


def notes(conn):
    return [id for id, in conn.execute("SELECT id FROM acc_notes ORDER BY id")]


@check
def every_type_as_text(conn):
    same(conn.execute(EVERYTHING).fetchall(), ROWS)


@check
def every_type_as_binary(conn):
    same(conn.execute(EVERYTHING, binary=True).fetchall(), ROWS)


@check
def every_type_as_a_parameter(conn):
    for mark in "%s", "%t", "%b":
        conn.execute("DELETE FROM acc_items")
        conn.cursor().executemany(f"INSERT INTO acc_items VALUES ({', '.join([mark] * len(COLUMNS))})", wrapped(Jsonb))
        same(conn.execute(EVERYTHING).fetchall(), ROWS)


@check
def prepared_after_five_runs(conn):
    sql = "SELECT id FROM acc_items WHERE id = ANY(%s) AND name <> %s ORDER BY id LIMIT %s"
    for _ in range(8):
        same(conn.execute(sql, ([1, 2, 3], "", 1)).fetchall(), [(1,)])
    conn.rollback()  # makes the driver deallocate its statements
    same(conn.execute(sql, ([3], "", 1), prepare=True).fetchall(), [(3,)])


@check
def server_side_cursor(conn):
    with conn.cursor("named") as cur:
        cur.execute("SELECT * FROM acc_items WHERE id > %s ORDER BY id", (0,))
        same([c.type_code for c in cur.description], OIDS)
        same([cur.fetchmany(2), cur.fetchall()], [ROWS[:2], ROWS[2:]])


@check
def rows_one_at_a_time(conn):
    same(list(conn.cursor().stream(EVERYTHING)), ROWS)


@check
def copy(conn):
    for format in "text", "binary":
        conn.execute("DELETE FROM acc_items")
        with conn.cursor().copy(f"COPY acc_items FROM STDIN (FORMAT {format})") as into:
            into.set_types(OIDS)
            for row in wrapped(Jsonb):
                into.write_row(row)
        with conn.cursor().copy(f"COPY ({EVERYTHING}) TO STDOUT (FORMAT {format})") as out:
            out.set_types(OIDS)
            same(list(out.rows()), ROWS)


@check
def pipeline(conn):
    with conn.pipeline():
        for id in range(100):
            conn.execute("INSERT INTO acc_notes VALUES (%s)", (id,))
        same(notes(conn), list(range(100)))  # answered on Flush, before any Sync


@check
def error_undoes_the_pipeline(conn):
    conn.autocommit = True
    with fails("23505"), conn.pipeline() as pipe:
        for id in 1, 2, 2, 3:
            conn.execute("INSERT INTO acc_notes VALUES (%s)", (id,))
        pipe.sync()
    same(notes(conn), [])


@check
def rollback_and_savepoint(conn):
    with conn.transaction(force_rollback=True):
        conn.execute("INSERT INTO acc_notes VALUES (1)")
        with fails("23505"), conn.transaction():
            conn.execute("INSERT INTO acc_notes VALUES (2), (1)")
        same(notes(conn), [1])
    same(notes(conn), [])


@check
def settings_are_reported(conn):
    names = "client_encoding", "server_encoding", "integer_datetimes", "standard_conforming_strings", "DateStyle"
    same([conn.info.parameter_status(name) for name in names], ["UTF8", "UTF8", "on", "on", "ISO, MDY"])
    conn.execute("SET TIME ZONE 'Asia/Kolkata'")
    same(conn.info.parameter_status("TimeZone"), "Asia/Kolkata")
    same(conn.execute("SELECT paid::text FROM acc_items WHERE id = 1").fetchone(), ("2024-02-29 16:44:15+05:30",))


@check
def startup_options(_):
    with psycopg.connect(options="-c TimeZone=Asia/Tokyo", application_name="acceptance") as conn:
        same(conn.execute("SELECT current_setting('TimeZone'), current_setting('application_name')").fetchone(),
             ("Asia/Tokyo", "acceptance"))


@check
def type_lookup(conn):
    info = TypeInfo.fetch(conn, "uuid")
    same((info.oid, info.array_oid, TypeInfo.fetch(conn, "acc_nope")), (2950, 2951, None))


@check
def continuous_query_as_a_stream(conn):
    changes = conn.cursor().stream(FOLLOW)
    with psycopg.connect(autocommit=True) as writer:
        follows(writer.execute, lambda: next(changes))
    conn.cancel()
    with fails("57014"):
        next(changes)


run_dbapi(psycopg.connect)
