-- Viewing sessions: a session ends after 10 minutes without a play. A play that arrives out of order can
-- bridge two sessions, which are then withdrawn and replaced by one.
--
--   go run ./cmd/flowsql -f examples/sessions.sql

CREATE STREAM plays (viewer text, video text, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 hour');

DECLARE sessions CURSOR FOR
    SELECT viewer, window_start::time, window_end::time, count(*) AS videos
    FROM SESSION(plays PARTITION BY viewer, ts, INTERVAL '10 minutes')
    GROUP BY viewer, window_start, window_end
    EMIT CHANGES;

INSERT INTO plays VALUES
    ('phone', 'knots', '2026-03-02 20:00'), ('phone', 'sails', '2026-03-02 20:04'),
    ('tv', 'bread', '2026-03-02 20:05'), ('phone', 'tides', '2026-03-02 20:20');
FETCH ALL FROM sessions;

-- The phone was offline when it played this one.
INSERT INTO plays VALUES ('phone', 'charts', '2026-03-02 20:12');
FETCH ALL FROM sessions;
