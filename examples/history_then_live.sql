-- One query over history, and then live. Without EMIT it answers from what is there, and ends.
-- With EMIT it reads the same history and goes on, giving each hour once the watermark says that it is complete.
--
--   go run ./cmd/flowsql -f examples/history_then_live.sql

CREATE STREAM orders (total numeric(8, 2), ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 minutes');
INSERT INTO orders VALUES (20, '2026-03-02 09:10'), (35, '2026-03-02 09:50'), (15, '2026-03-02 10:30'), (40, '2026-03-02 11:15');

CREATE VIEW hourly AS
    SELECT window_start, count(*) AS orders, sum(total) AS revenue
    FROM TUMBLE(orders, ts, INTERVAL '1 hour')
    GROUP BY window_start, window_end;

-- History: the last hour is as it stands so far.
SELECT * FROM hourly ORDER BY window_start;

-- Live: the hours that are complete come at once, and the last one when an order of the next hour ends it.
DECLARE live CURSOR FOR SELECT * FROM hourly EMIT AFTER WATERMARK;
FETCH ALL FROM live;

INSERT INTO orders VALUES (10, '2026-03-02 11:40'), (25, '2026-03-02 12:20');
FETCH ALL FROM live;
