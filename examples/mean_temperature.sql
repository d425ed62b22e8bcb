-- Mean temperature by place: a materialized view is kept current, and a cursor on it shows what each write changed.
-- A row with the op - withdraws an earlier answer. A missing reading does not count.
--
--   go run ./cmd/flowsql -f examples/mean_temperature.sql

CREATE STREAM readings (place text, celsius numeric(4, 1));
CREATE MATERIALIZED VIEW means AS
    SELECT place, round(avg(celsius), 1) AS mean, count(celsius) AS readings FROM readings GROUP BY place;

INSERT INTO readings VALUES ('harbor', 11.5), ('summit', -3.0), ('harbor', 12.5), ('valley', 16.0), ('summit', NULL), ('valley', 19.0);
SELECT * FROM means ORDER BY place;

DECLARE summit CURSOR FOR SELECT * FROM means WHERE place = 'summit' EMIT CHANGES;
FETCH ALL FROM summit;

INSERT INTO readings VALUES ('summit', -6.0), ('harbor', 15.0);
FETCH ALL FROM summit;
