-- A 60-minute moving average, in two ways: for each row with a window function, and every half hour with HOP.
-- HOP gives a window once the watermark has passed its end, so the windows that hold the 11:05 price are still open.
--
--   go run ./cmd/flowsql -f examples/moving_average.sql

CREATE STREAM prices (price numeric(6, 2), ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 minute');
INSERT INTO prices VALUES
    (10, '2026-03-02 09:00'), (12, '2026-03-02 09:20'), (14, '2026-03-02 09:45'),
    (11, '2026-03-02 10:10'), (17, '2026-03-02 10:40'), (20, '2026-03-02 11:05');

SELECT ts::time, price, round(avg(price) OVER (ORDER BY ts RANGE INTERVAL '60 minutes' PRECEDING), 2) AS last_hour
FROM prices
ORDER BY ts;

DECLARE averages CURSOR FOR
    SELECT window_start::time, window_end::time, round(avg(price), 2) AS average
    FROM HOP(prices, ts, INTERVAL '30 minutes', INTERVAL '60 minutes')
    GROUP BY window_start, window_end
    EMIT AFTER WATERMARK;
FETCH ALL FROM averages;
