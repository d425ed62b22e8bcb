INSERT INTO sales SELECT item, n, ts FROM more WHERE i BETWEEN 36 AND 55 ORDER BY i;
UPDATE items SET price = price + 1 WHERE id < 20;
INSERT INTO items SELECT i, i % 5, i % 90 FROM generate_series(3001, 4100) AS i;
INSERT INTO shop.kinds (s) VALUES (3);
ALTER TABLE shop.kinds ADD UNIQUE (s);
CREATE MATERIALIZED VIEW logged AS SELECT sum(count) FROM m_sessions;
