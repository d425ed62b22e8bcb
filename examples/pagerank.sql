-- PageRank: iteration with WITH RECURSIVE. In each round, a page shares its rank among the pages that it links to.
-- A recursive term may not aggregate, so a window function adds the shares up. Every page here has links in and out.
--
--   go run ./cmd/flowsql -f examples/pagerank.sql

CREATE TABLE links (source text, target text);
INSERT INTO links VALUES
    ('home', 'docs'), ('home', 'blog'), ('home', 'about'),
    ('docs', 'home'), ('docs', 'download'),
    ('blog', 'docs'), ('blog', 'download'),
    ('about', 'home'),
    ('download', 'docs');

WITH RECURSIVE
    shares AS (SELECT source, target, 1::float8 / count(*) OVER (PARTITION BY source) AS share FROM links),
    pages AS (SELECT source AS page, 1::float8 / count(*) OVER () AS even_rank FROM links GROUP BY source),
    ranks (round, page, rank) AS (
        SELECT 0, page, even_rank FROM pages
        UNION ALL
        SELECT DISTINCT round + 1, target, 0.15 * even_rank + 0.85 * sum(rank * share) OVER (PARTITION BY target)
        FROM ranks JOIN shares ON source = ranks.page JOIN pages ON pages.page = target
        WHERE round < 30
    )
SELECT page, rank::numeric(4, 3) FROM ranks WHERE round = 30 ORDER BY rank DESC, page;
