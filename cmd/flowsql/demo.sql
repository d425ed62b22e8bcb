-- Scores from a game. Most arrive within a second, and a few come five seconds late.
CREATE STREAM scores (team text, player text, points int, ts timestamptz,
    WATERMARK FOR ts AS ts - INTERVAL '1 second')
WITH (connector = 'generator', rate = 60, disorder = '1 second', late = 0.04, late_by = '5 seconds',
    team.values = 'red, red, red, red, blue, blue, blue, blue, green, green, green, gold, gold, gold',
    points.min = 1, points.max = 10);

-- Requests to a shop's site.
CREATE STREAM clicks (page text, ms int, ts timestamptz,
    WATERMARK FOR ts AS ts - INTERVAL '1 second')
WITH (connector = 'generator', rate = 200, disorder = '1 second',
    page.values = 'home, home, home, home, search, search, search, cart, cart, checkout', ms.min = 5, ms.max = 400);

CREATE TABLE teams (team text PRIMARY KEY, city text NOT NULL);
INSERT INTO teams VALUES ('red', 'Lisbon'), ('blue', 'Oslo'), ('green', 'Nairobi'), ('gold', 'Lima');

CREATE MATERIALIZED VIEW leaderboard AS
SELECT team, city, sum(points) AS points
FROM scores JOIN teams FOR SYSTEM_TIME AS OF now() USING (team)
GROUP BY team, city;

CREATE MATERIALIZED VIEW rounds AS
SELECT window_start, team, sum(points) AS points, pane_timing() AS pane
FROM TUMBLE(scores, ts, INTERVAL '5 seconds')
GROUP BY team, window_start, window_end
EMIT AFTER WATERMARK EARLY EVERY '1 second' ALLOWED LATENESS '10 seconds';

CREATE MATERIALIZED VIEW traffic AS
SELECT window_end, page, count(*) AS clicks, round(avg(ms)) AS mean_ms
FROM HOP(clicks, ts, INTERVAL '5 seconds', INTERVAL '30 seconds')
GROUP BY page, window_start, window_end
EMIT AFTER WATERMARK;
