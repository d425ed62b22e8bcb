"""asyncpg: binary throughout, and it encodes each parameter as the type the server inferred."""
import asyncio
import json

import asyncpg

from common import CHANGES, COLUMNS, EVERYTHING, FOLLOW, OIDS, RESET, ROWS, check, fails, run, same, statements, wrapped

EXPECTED = wrapped(json.dumps)
INSERT = f"INSERT INTO acc_items VALUES ({', '.join(f'${n + 1}' for n in range(len(COLUMNS)))})"


async def rows(conn, sql, *params):
    return [tuple(row) for row in await conn.fetch(sql, *params)]


@check
async def every_type(conn):
    same(await rows(conn, EVERYTHING), EXPECTED)


@check
async def every_type_as_a_parameter(conn):
    same([type.oid for type in (await conn.prepare(INSERT)).get_parameters()], OIDS)
    same(await conn.execute("DELETE FROM acc_items"), "DELETE 3")
    await conn.executemany(INSERT, EXPECTED)
    same(await rows(conn, EVERYTHING), EXPECTED)


@check
async def parameter_types_are_inferred(conn):
    query = await conn.prepare("SELECT $1, small + $2 FROM acc_items WHERE id = ANY($3) AND code = $4 "
                               "AND paid BETWEEN $5 AND now() - $6::interval AND name LIKE $7 LIMIT $8")
    same([type.oid for type in query.get_parameters()], [25, 21, 1007, 25, 1184, 1186, 25, 20])


@check
async def result_types_are_exact(conn):
    query = await conn.prepare("SELECT count(*), sum(id), sum(big), avg(id), sum(ratio), max(id) / 2, 'a', NULL "
                               "FROM acc_items")
    same([(a.name, a.type.oid) for a in query.get_attributes()],
         [("count", 20), ("sum", 20), ("sum", 1700), ("avg", 1700), ("sum", 700),
          ("?column?", 23), ("?column?", 25), ("?column?", 25)])


@check
async def executemany_is_atomic(conn):
    with fails("23505"):
        await conn.executemany("INSERT INTO acc_notes VALUES ($1)", [(1,), (2,), (1,)])
    same(await conn.fetchval("SELECT count(*) FROM acc_notes"), 0)


@check
async def portal_survives_other_queries(conn):
    async with conn.transaction():
        cursor = await conn.cursor("SELECT id FROM acc_items ORDER BY id")
        same([row["id"] for row in await cursor.fetch(2)], [1, 2])
        same(await conn.fetchval("SELECT n FROM acc_totals"), 3)
        same([row["id"] for row in await cursor.fetch(2)], [3])


@check
async def binary_copy(conn):
    await conn.execute("DELETE FROM acc_items")
    same(await conn.copy_records_to_table("acc_items", records=EXPECTED), "COPY 3")
    same(await rows(conn, EVERYTHING), EXPECTED)


@check
async def cached_statement_after_a_schema_change(conn):
    same(await rows(conn, "SELECT * FROM acc_notes"), [])
    await conn.execute("DROP TABLE acc_notes; CREATE TABLE acc_notes (day date); INSERT INTO acc_notes VALUES ('2024-02-29')")
    same(await rows(conn, "SELECT * FROM acc_notes"), [(ROWS[0][COLUMNS.index("born")],)])


@check
async def pool_resets_the_connection(_):
    async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
        await pool.execute("SET application_name = 'dirty'")
        same(await pool.fetchval("SHOW application_name"), "")


@check
async def continuous_query_through_a_cursor(conn):
    async with asyncpg.create_pool(min_size=1, max_size=1) as writer, conn.transaction():
        cursor = await conn.cursor(FOLLOW)
        for sql, row in CHANGES:
            await writer.execute(sql)
            same(tuple(await cursor.fetchrow()), row)


async def attempt(function):
    conn = await asyncpg.connect(timeout=5)
    try:
        for sql in statements(*RESET):
            await conn.execute(sql)
        await function(conn)
    finally:
        for sql in statements("drop.sql"):
            await conn.execute(sql)
        await conn.close()


run(lambda function: asyncio.run(attempt(function)))
