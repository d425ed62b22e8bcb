-- Taxi pick-ups and tips by neighborhood: a stream of points joins a GeoJSON file's polygons, which are indexed.
-- Castle Park is a hole in Old Town, and the Docks have an island. LEFT JOIN keeps the trips from anywhere else.
--
--   go run ./cmd/flowsql -f examples/taxi_tips.sql

CREATE TABLE neighborhoods WITH (connector = 'file', path = 'examples/taxi_tips.geojson');
CREATE STREAM trips (pickup geometry, dropoff geometry, fare numeric(6, 2), tip numeric(6, 2));

CREATE MATERIALIZED VIEW tips AS
    SELECT coalesce(name, 'elsewhere') AS neighborhood, count(*) AS pickups,
        round(100 * sum(tip) / sum(fare), 1) AS tip_percent,
        round(avg(ST_DistanceSphere(pickup, dropoff))) AS mean_meters
    FROM trips LEFT JOIN neighborhoods ON ST_Contains(geometry, pickup)
    GROUP BY name;

INSERT INTO trips VALUES
    (ST_Point(10.030, 50.030), ST_Point(10.050, 50.010), 12, 2.50),
    (ST_Point(10.005, 50.035), ST_Point(10.015, 50.015), 10, 1.50),
    (ST_Point(10.035, 50.005), ST_Point(10.035, 50.015), 8, 2.00),
    (ST_Point(10.015, 50.015), ST_Point(10.095, 50.025), 20, 5.00),
    (ST_Point(10.050, 50.010), ST_Point(10.030, 50.030), 12, 0.00),
    (ST_Point(10.095, 50.025), ST_Point(10.005, 50.005), 28, 4.00),
    (ST_Point(10.075, 50.035), ST_Point(10.030, 50.020), 15, 1.50);

SELECT * FROM tips ORDER BY pickups DESC, neighborhood;
