-- Word count: a function that returns rows splits each line, and GROUP BY counts the words.
-- To count a file's words, read FROM 'book.txt', whose one column is also named line.
--
--   go run ./cmd/flowsql -f examples/word_count.sql

CREATE TABLE poem (line text);
INSERT INTO poem VALUES
    ('The river runs, and the mill runs too;'),
    ('the miller sleeps, and the river runs.'),
    ('When the river stops, the mill stops,'),
    ('and then the miller''s day begins.');

SELECT word, count(*)
FROM poem, regexp_split_to_table(lower(line), '[^a-z'']+') AS word
WHERE word <> ''
GROUP BY word
ORDER BY count(*) DESC, word
LIMIT 6;
