-- Team scores: a window emits early panes while it is open, one on time when the watermark passes its end,
-- and a late one for each score that comes after that. Each pane withdraws the one before.
--
--   go run ./cmd/flowsql -f examples/scores.sql

-- Scores arrive out of order. The watermark expects none that is over 30 seconds behind the newest.
CREATE STREAM scores (team text, score int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '30 seconds')
    WITH (connector = 'file', path = 'examples/scores.csv');

SELECT window_start::time, team, sum(score), pane_timing()
FROM TUMBLE(scores, ts, INTERVAL '2 minutes')
GROUP BY team, window_start, window_end
EMIT AFTER WATERMARK EARLY EVERY 2 ROWS ALLOWED LATENESS '5 minutes';
