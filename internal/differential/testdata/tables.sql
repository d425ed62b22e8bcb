-- Few values, so that joins match, with duplicates and NULLs in every column but the keys.
CREATE TABLE t1 (id int PRIMARY KEY, a int, b int, n numeric(6,2), f float8, s text, p boolean, d date);
INSERT INTO t1 VALUES
  (1, 1, 2, 1.00, 0.5, 'a', true, '2024-01-01'), (2, 1, NULL, 2.50, 2, 'b', false, '2024-01-02'),
  (3, 2, 2, NULL, -1.5, 'a', NULL, '2024-01-02'), (4, NULL, 3, -1.25, NULL, NULL, true, NULL),
  (5, 3, 0, 2.50, 2, 'ab', false, '2024-01-05'), (6, 3, 3, 0.00, 1, '', true, '2023-12-31'),
  (7, NULL, NULL, NULL, NULL, 'B', NULL, '2024-01-01');

CREATE TABLE t2 (id bigint NOT NULL, a smallint, c bigint, n numeric, f real, s varchar(4), p boolean, d date);
INSERT INTO t2 VALUES
  (1, 1, 1, 1, 1, 'a', true, '2024-01-02'), (1, 1, 1, 1, 1, 'a', true, '2024-01-02'),
  (2, 2, NULL, 2.5, 0.5, 'c', false, NULL), (3, NULL, 2, 0.125, NULL, 'ab', NULL, '2024-01-01'),
  (5, 4, 3, NULL, 2.5, NULL, false, '2024-01-03'), (8, 0, -1, 3, -2, 'b', true, '2024-01-05');

CREATE TABLE t3 (k int PRIMARY KEY, a int NOT NULL, s text NOT NULL);
INSERT INTO t3 VALUES (0, 2, 'b'), (1, 2, 'a'), (3, 1, 'c');

CREATE TABLE t0 (a int, s text, n numeric(20,3));
