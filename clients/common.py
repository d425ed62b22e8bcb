"""Shared by the Python checks: the rows of create.sql as Python values, and the runner."""
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

COLUMNS = ["id", "flag", "small", "big", "ratio", "score", "price", "name", "code", "born", "opens", "seen", "paid",
           "span", "bytes", "uid", "doc", "nums", "tags"]
OIDS = [23, 16, 21, 20, 700, 701, 1700, 25, 1043, 1082, 1083, 1114, 1184, 1186, 17, 2950, 3802, 1007, 1009]
ROWS = [
    (1, True, 7, 9007199254740993, 1.5, 0.1, Decimal("1234567.80"), "Zoë's", "A-1", date(2024, 2, 29),
     time(13, 14, 15), datetime(2024, 2, 29, 13, 14, 15, 123456),
     datetime(2024, 2, 29, 11, 14, 15, tzinfo=UTC), timedelta(days=1, seconds=7384), b"\x00\xff\x10",
     UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), {"k": [1, None]}, [1, None, 3], ["a b", "c"]),
    (2, False, -32768, -1, -0.25, 1e100, Decimal("-0.05"), "", "", date(1969, 12, 31),
     time(0), datetime(1999, 12, 31, 23, 59, 59, 500000),
     datetime(1969, 12, 31, 23, 59, 59, tzinfo=UTC), timedelta(seconds=-1), b"",
     UUID(int=0), [], [], [""]),
    (3, *[None] * 6, "nulls", *[None] * 11),
]
EVERYTHING = "SELECT * FROM acc_items ORDER BY id"
FOLLOW = "SELECT id FROM acc_notes EMIT CHANGES"
CHANGES = [  # Each write, with the row that FOLLOW then gives.
    ("INSERT INTO acc_notes VALUES (1)", ("+", 1)),
    ("INSERT INTO acc_notes VALUES (2)", ("+", 2)),
    ("DELETE FROM acc_notes WHERE id = 1", ("-", 1)),
]
RESET = ("drop.sql", "create.sql")
checks = []


def check(function):
    checks.append(function)


def same(got, want):
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


@contextmanager
def fails(sqlstate):
    try:
        yield
    except Exception as error:  # noqa: BLE001 - each driver has its own kind
        same(getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or error.args[0], sqlstate)
    else:
        raise AssertionError(f"no error, want {sqlstate}")


def follows(write, read):
    """Each row of FOLLOW must come before the next write is made."""
    for sql, row in CHANGES:
        write(sql)
        same(tuple(read()), row)


def statements(*files):
    return [sql for file in files for sql in Path(file).read_text("utf-8").split(";\n") if sql]


def wrapped(json):
    """ROWS, with each document wrapped the way the driver wants it."""
    at = COLUMNS.index("doc")
    return [(*row[:at], None if row[at] is None else json(row[at]), *row[at + 1:]) for row in ROWS]


def run(attempt):
    for function in checks:
        name = function.__name__.replace("_", " ")
        try:
            attempt(function)
            print("ok", name)
        except Exception as error:  # noqa: BLE001 - any fails the one check
            print(f"FAIL {name}: {type(error).__name__}:", *str(error).split())


def run_dbapi(connect):
    """Gives each check fresh tables and a fresh connection, in the driver's default mode."""
    def load(*files):
        with closing(connect()) as conn:
            conn.autocommit = True
            for sql in statements(*files):
                conn.cursor().execute(sql)

    def attempt(function):
        try:
            load(*RESET)
            with closing(connect()) as conn:
                function(conn)
        finally:
            load("drop.sql")

    run(attempt)
