CREATE SCHEMA shop;
CREATE USER ann PASSWORD 'an example';
CREATE TABLE shop.kinds (
    id serial PRIMARY KEY, b bool, s smallint, n numeric, p numeric(8,2) CHECK (p >= 0), f float4, g float8, c char(3), v varchar(20) UNIQUE, y bytea,
    d date, t time, ts timestamp, tz timestamptz, i interval, u uuid, j json, jb jsonb, a text[], twice int GENERATED ALWAYS AS (2 * s) STORED);
INSERT INTO shop.kinds (b, s, n, p, f, g, c, v, y, d, t, ts, tz, i, u, j, jb, a) VALUES
    (true, -7, 1.500, 12.34, 0.5, 'NaN', 'ab', 'more than twelve', '\x00ff', 'infinity', '12:30', '2024-02-29 01:02:03.456789', '2024-01-01 00:00+02',
     '1 month 2 days 3 seconds', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1}', '{"b":[1,2]}', '{x,NULL,"y z"}');
INSERT INTO shop.kinds DEFAULT VALUES;
GRANT USAGE ON SCHEMA shop TO ann;
GRANT SELECT ON shop.kinds TO ann;
COMMENT ON TABLE shop.kinds IS 'Every type';

CREATE TABLE items (id int PRIMARY KEY, kind int, price int);
INSERT INTO items SELECT i, i % 5, i * 7 % 100 FROM generate_series(1, 2500) AS i;
DELETE FROM items WHERE id % 10 = 0;
CREATE STREAM sales (item int, n int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '10 seconds');
CREATE STREAM rates (kind int, rate int, ts timestamp, WATERMARK FOR ts AS MANUAL);
CREATE VIEW more AS SELECT i, i % 7 + 1 AS item, i % 3 + 1 AS n, timestamp '2024-01-01' + (i * 3 + i / 10 * 20) * INTERVAL '1 second' AS ts FROM generate_series(1, 90) AS i;
INSERT INTO sales SELECT item, n, ts FROM more WHERE i <= 35 ORDER BY i;
INSERT INTO rates VALUES (1, 10, '2024-01-01'), (2, 20, '2024-01-01 00:01');
ADVANCE WATERMARK FOR rates TO '2024-01-01 00:01';

CREATE VIEW q_groups AS SELECT kind, count(*), sum(price), avg(price), min(price), max(price), count(DISTINCT price) AS prices, stddev(price)::numeric(9,3),
    percentile_disc(0.5) WITHIN GROUP (ORDER BY price), bool_or(price > 98) FROM items GROUP BY kind;
CREATE VIEW q_hops AS SELECT window_start, item, sum(n), max(n), string_agg(n::text, '' ORDER BY ts) FROM HOP(sales, ts, INTERVAL '1 minute', INTERVAL '2 minutes') GROUP BY 1, 2;
CREATE VIEW q_sessions AS SELECT window_start, window_end, count(*) FROM SESSION(sales, ts, INTERVAL '15 seconds') GROUP BY 1, 2;
CREATE VIEW q_join AS SELECT id, n, ts FROM items LEFT JOIN sales ON item = id WHERE id < 9;
CREATE VIEW q_near AS SELECT a.ts, b.ts AS later FROM sales a JOIN sales b ON a.n = b.n AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '10 seconds';
CREATE VIEW q_asof AS SELECT s.ts, rate FROM sales s ASOF JOIN rates r ON s.n = r.kind AND s.ts >= r.ts;
CREATE VIEW q_top AS SELECT id, price FROM items WHERE id < 200 ORDER BY price DESC, id LIMIT 5;
CREATE VIEW q_running AS SELECT ts, sum(n) OVER (PARTITION BY item ORDER BY ts) FROM sales;
CREATE VIEW q_static AS SELECT word, count(*) FROM sales JOIN (VALUES (1, 'one'), (2, 'two')) AS words (n, word) USING (n) GROUP BY word;
CREATE MATERIALIZED VIEW m_groups AS TABLE q_groups;
CREATE MATERIALIZED VIEW m_hops AS TABLE q_hops EMIT AFTER WATERMARK EARLY EVERY 2 ROWS;
CREATE MATERIALIZED VIEW m_sessions AS TABLE q_sessions;
CREATE MATERIALIZED VIEW m_join AS TABLE q_join;
CREATE MATERIALIZED VIEW m_near AS TABLE q_near;
CREATE MATERIALIZED VIEW m_asof AS TABLE q_asof;
CREATE MATERIALIZED VIEW m_top AS TABLE q_top;
CREATE MATERIALIZED VIEW m_running AS TABLE q_running;
CREATE MATERIALIZED VIEW m_static AS TABLE q_static;
CREATE MATERIALIZED VIEW failed AS SELECT 1 / (price - 1000) FROM items;
UPDATE items SET price = 1000 WHERE id = 2499;
CREATE SINK late WITH (path = 'out', format = 'csv') AS SELECT n, ts FROM sales WHERE ts < '2024-01-01 00:00:10' OR ts > '2024-01-01 00:07';
