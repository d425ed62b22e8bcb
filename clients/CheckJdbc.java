// pgJDBC, the driver under Metabase, DBeaver and Tableau.
import java.math.BigDecimal;
import java.nio.file.*;
import java.sql.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import org.postgresql.PGStatement;
import org.postgresql.util.*;

public class CheckJdbc {
    static final String URL = "jdbc:postgresql://%s:%s/flowsql?user=flowsql"
        .formatted(System.getenv("PGHOST"), System.getenv("PGPORT"));

    public static void main(String[] args) {
        check("getCatalogs and getSchemas", db -> {
            same(rows(db.getMetaData().getCatalogs(), "TABLE_CAT").contains("flowsql"), true);
            same(rows(db.getMetaData().getSchemas(), "TABLE_SCHEM").contains("public"), true);
            same(db.getSchema(), "public");
        });
        check("getTables", db -> same(
            rows(db.getMetaData().getTables(null, "public", "acc\\_%", new String[] {"TABLE", "VIEW", "MATERIALIZED VIEW"}),
                "TABLE_NAME", "TABLE_TYPE"),
            List.of("acc_totals MATERIALIZED VIEW", "acc_items TABLE", "acc_notes TABLE", "acc_flagged VIEW")));
        check("getColumns", db -> {
            same(String.join(" ", rows(db.getMetaData().getColumns(null, "public", "acc_items", "%"), "TYPE_NAME")),
                "int4 bool int2 int8 float4 float8 numeric text varchar date time timestamp timestamptz "
                    + "interval bytea uuid jsonb _int4 _text");
            same(rows(db.getMetaData().getColumns(null, "public", "acc_items", "%i%"),
                    "ORDINAL_POSITION", "COLUMN_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS", "IS_NULLABLE").subList(0, 4),
                List.of("1 id 10 0 NO", "4 big 19 0 YES", "5 ratio 8 8 YES", "7 price 12 2 YES"));
        });
        check("getPrimaryKeys", db -> same(
            rows(db.getMetaData().getPrimaryKeys(null, "public", "acc_items"), "COLUMN_NAME", "KEY_SEQ"), List.of("id 1")));
        check("what a schema browser also asks", db -> {
            var meta = db.getMetaData();
            same(rows(meta.getImportedKeys(null, "public", "acc_items")), List.of());
            same(rows(meta.getIndexInfo(null, "public", "acc_flagged", false, true)), List.of());
            same(rows(meta.getFunctions(null, "public", "acc\\_%")), List.of());
            same(rows(meta.getProcedures(null, "public", "acc\\_%")), List.of());
            same(meta.getSQLKeywords().contains("ilike"), true);
            same(meta.getMaxColumnNameLength(), 63);
        });
        check("getTypeInfo", db -> same(rows(db.getMetaData().getTypeInfo(), "TYPE_NAME", "DATA_TYPE")
            .containsAll(List.of("int4 4", "numeric 2", "varchar 12", "timestamptz 93", "jsonb 1111", "_text 2003")), true));
        check("ResultSetMetaData", db -> {
            var meta = db.prepareStatement("SELECT id, price AS p, id + 1 FROM acc_items").getMetaData();
            same(List.of(meta.getTableName(1), meta.getColumnLabel(2), meta.getTableName(3)), List.of("acc_items", "p", ""));
            same(List.of(meta.isNullable(1), meta.isNullable(2), meta.getPrecision(2), meta.getScale(2)), List.of(0, 1, 12, 2));
        });
        check("every type, as text and then as binary", db -> {
            var doc = new PGobject();
            doc.setType("jsonb");
            doc.setValue("{\"k\": [1, null]}");
            Object[] row = {1, true, (short) 7, 9007199254740993L, 1.5f, 0.1, new BigDecimal("1234567.80"), "Zoë's", "A-1",
                LocalDate.parse("2024-02-29"), LocalTime.parse("13:14:15"), LocalDateTime.parse("2024-02-29T13:14:15.123456"),
                OffsetDateTime.parse("2024-02-29T11:14:15Z"), new PGInterval(0, 0, 1, 2, 3, 4), new byte[] {0, -1, 16},
                UUID.fromString("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), doc, new Integer[] {1, null, 3}, new String[] {"a b", "c"}};
            var query = db.prepareStatement("SELECT * FROM acc_items WHERE " + String.join(" = ? AND ",
                "id flag small big ratio score price name code born opens seen paid span bytes uid doc nums tags".split(" ")) + " = ?");
            for (int run = 0; run < 8; run++) {
                for (int i = 0; i < row.length; i++) query.setObject(i + 1, row[i]);
                query.setArray(19, db.createArrayOf("text", (String[]) row[18])); // setObject sent varchar[]
                var found = query.executeQuery();
                same(found.next(), true);
                for (int i = 0; i < row.length; i++)
                    same(row[i] instanceof Object[] ? found.getArray(i + 1).getArray()
                        : row[i] instanceof byte[] ? found.getBytes(i + 1) : found.getObject(i + 1, row[i].getClass()), row[i]);
            }
            same(query.unwrap(PGStatement.class).isUseServerPrepare(), true);
        });
        check("java.sql.Timestamp and Date, sent untyped", db -> {
            var query = db.prepareStatement("SELECT id FROM acc_items WHERE seen = ? AND born = ?");
            query.setTimestamp(1, Timestamp.valueOf("2024-02-29 13:14:15.123456"));
            query.setDate(2, java.sql.Date.valueOf("2024-02-29"));
            same(rows(query.executeQuery(), "id"), List.of("1"));
        });
        check("batch", db -> {
            var insert = db.prepareStatement("INSERT INTO acc_notes VALUES (?, ?)");
            for (int id = 1; id <= 1000; id++) {
                insert.setInt(1, id);
                insert.setString(2, id % 2 == 0 ? null : "odd");
                insert.addBatch();
            }
            same(Arrays.stream(insert.executeBatch()).sum(), 1000);
            same(query(db, "SELECT sum(id) || '/' || count(note) AS v FROM acc_notes"), List.of("500500/500"));
        });
        check("setFetchSize in a read-only transaction", db -> {
            db.setAutoCommit(false);
            db.setReadOnly(true);
            var query = db.createStatement();
            query.setFetchSize(100);
            var found = rows(query.executeQuery("SELECT n FROM generate_series(1, 1000) AS n ORDER BY n"), "n");
            same(List.of(found.size(), found.get(100), found.get(999)), List.of(1000, "101", "1000"));
            db.commit();
        });
        check("setMaxRows", db -> {
            var query = db.createStatement();
            query.setMaxRows(2);
            same(rows(query.executeQuery("SELECT id FROM acc_items ORDER BY id"), "id"), List.of("1", "2"));
        });
        check("what a connection pool asks", db -> {
            same(db.isValid(5), true);
            same(db.getTransactionIsolation(), Connection.TRANSACTION_READ_COMMITTED);
            db.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
            db.setSchema("public");
            db.setClientInfo("ApplicationName", "pooled");
            same(db.getClientInfo("ApplicationName"), "pooled");
        });
        check("cancel", db -> {
            var slow = db.createStatement();
            CompletableFuture.delayedExecutor(500, TimeUnit.MILLISECONDS)
                .execute(new FutureTask<>(() -> { slow.cancel(); return null; }));
            try {
                slow.execute("SELECT pg_sleep(20)");
                throw new AssertionError("the query ran to its end");
            } catch (SQLException error) {
                same(error.getSQLState(), "57014");
            }
            same(query(db, "SELECT n AS v FROM acc_totals"), List.of("3"));
        });
        check("continuous query with a fetch size", db -> {
            db.setAutoCommit(false);
            var query = db.createStatement();
            query.setFetchSize(1);
            try (var other = DriverManager.getConnection(URL); var writer = other.createStatement()) {
                writer.execute("INSERT INTO acc_notes VALUES (1)"); // executeQuery waits for the first row
                var changes = query.executeQuery("SELECT id FROM acc_notes EMIT CHANGES");
                Callable<String> next = () -> changes.next() ? changes.getString("op") + changes.getInt("id") : "the end";
                same(next.call(), "+1");
                writer.execute("INSERT INTO acc_notes VALUES (2)");
                same(next.call(), "+2");
                writer.execute("DELETE FROM acc_notes WHERE id = 1");
                same(next.call(), "-1");
            }
        });
    }

    interface Check { void run(Connection db) throws Exception; }

    static void check(String name, Check check) {
        try {
            try (var db = DriverManager.getConnection(URL)) {
                load("drop.sql", "create.sql");
                check.run(db);
            } finally {
                load("drop.sql");
            }
            System.out.println("ok " + name);
        } catch (Exception | AssertionError error) {
            System.out.println("FAIL " + name + ": " + error.toString().replaceAll("\\s+", " "));
        }
    }

    static void load(String... files) throws Exception {
        try (var db = DriverManager.getConnection(URL)) {
            for (var file : files)
                for (var sql : Files.readString(Path.of(file)).split(";\n")) db.createStatement().execute(sql);
        }
    }

    static List<String> query(Connection db, String sql) throws SQLException {
        return rows(db.createStatement().executeQuery(sql), "v");
    }

    static List<String> rows(ResultSet result, String... columns) throws SQLException {
        var rows = new ArrayList<String>();
        while (result.next()) {
            var row = new StringJoiner(" ");
            for (var column : columns) row.add(result.getString(column));
            rows.add(row.toString());
        }
        return rows;
    }

    static void same(Object got, Object want) {
        if (!Objects.deepEquals(got, want))
            throw new AssertionError("got and want: " + Arrays.deepToString(new Object[] {got, want}));
    }
}
