"""SQLAlchemy 1.4 or 2 over psycopg2, as Superset uses it, and pandas on top."""
import pandas as pd
import sqlalchemy as sa

from common import COLUMNS, FOLLOW, RESET, ROWS, check, follows, run, same, statements


def ours(names):
    return sorted(name for name in names if name.startswith("acc_"))


@check
def names(engine):
    inspector = sa.inspect(engine)
    same((inspector.default_schema_name, "public" in inspector.get_schema_names()), ("public", True))
    same(ours(inspector.get_table_names()), ["acc_items", "acc_notes"])
    materialized = getattr(inspector, "get_materialized_view_names", list)  # 1.4 lists them as views
    same(ours(inspector.get_view_names() + materialized()), ["acc_flagged", "acc_totals"])
    same([inspector.has_table("acc_items"), inspector.has_table("acc_nope")], [True, False])


@check
def columns(engine):
    found = sa.inspect(engine).get_columns("acc_items", schema="public")
    same([c["name"] for c in found], COLUMNS)
    same([c["name"] for c in found if not c["nullable"]], ["id", "name"])
    same([c["type"].compile(engine.dialect) for c in found],
         ["INTEGER", "BOOLEAN", "SMALLINT", "BIGINT", "REAL", "DOUBLE PRECISION", "NUMERIC(12, 2)", "TEXT",
          "VARCHAR(8)", "DATE", "TIME WITHOUT TIME ZONE", "TIMESTAMP WITHOUT TIME ZONE",
          "TIMESTAMP WITH TIME ZONE", "INTERVAL", "BYTEA", "UUID", "JSONB", "INTEGER[]", "TEXT[]"])


@check
def constraints(engine):
    inspector = sa.inspect(engine)
    same(inspector.get_pk_constraint("acc_items")["constrained_columns"], ["id"])
    for kind in "foreign_keys", "indexes", "unique_constraints", "check_constraints":
        same(getattr(inspector, "get_" + kind)("acc_items"), [])
    same(inspector.get_table_comment("acc_items"), {"text": None})


@check
def view_definition(engine):
    same("acc_items" in sa.inspect(engine).get_view_definition("acc_flagged"), True)


@check
def reflect_then_query(engine):
    meta = sa.MetaData()
    meta.reflect(engine, views=True, only=lambda name, _: name.startswith("acc_"))
    same(ours(meta.tables), ["acc_flagged", "acc_items", "acc_notes", "acc_totals"])
    items = meta.tables["acc_items"]
    query = sa.select(items.c.price, items.c.doc["k"]).where(items.c.name.ilike("zo%"), items.c.tags.contains(["c"]))
    with engine.connect() as conn:
        same([tuple(row) for row in conn.execute(query.limit(1))], [(ROWS[0][6], [1, None])])


@check
def pandas_read_sql(engine):
    frame = pd.read_sql("SELECT id, price, paid FROM acc_items WHERE id < %(n)s ORDER BY id", engine, params={"n": 3})
    same(frame.values.tolist(), [[1, 1234567.8, ROWS[0][12]], [2, -0.05, ROWS[1][12]]])
    same(pd.read_sql_table("acc_flagged", engine).values.tolist(), [[1, "Zoë's", 1234567.8]])


@check
def pandas_to_sql(engine):
    frame = pd.DataFrame({"n": [1, 2], "Mixed Case": [0.5, -1.0], "ok": [True, False], "label": ["a", "b'"],
                          "at": pd.to_datetime(["2024-01-01 10:00", "2024-01-02 11:30"])})
    for mode in "fail", "replace", "append":
        frame.to_sql("acc_frame", engine, index=False, if_exists=mode)
    same(pd.read_sql("SELECT * FROM acc_frame ORDER BY n", engine).values.tolist(),
         frame.loc[[0, 0, 1, 1]].values.tolist())


@check
def continuous_query_through_fetch(engine):
    with engine.connect() as conn, engine.connect().execution_options(isolation_level="AUTOCOMMIT") as writer:
        conn.exec_driver_sql(f"DECLARE changes CURSOR FOR {FOLLOW}")
        follows(writer.exec_driver_sql, lambda: conn.exec_driver_sql("FETCH 1 FROM changes").one())


def attempt(function):
    engine = sa.create_engine("postgresql+psycopg2://", pool_pre_ping=True)

    def load(*files):
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as conn:
            for sql in statements(*files):
                conn.exec_driver_sql(sql)

    try:
        load(*RESET)
        function(engine)
    finally:
        load("drop.sql")
        engine.dispose()


run(attempt)
