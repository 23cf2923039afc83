-- body_has_word
SELECT COUNT(*) FROM {table} WHERE body LIKE '%{word}%'

-- body_has_two_words
SELECT COUNT(*) FROM {table} WHERE body LIKE '%{short} %{word}%'

-- subject_in_any_case
SELECT COUNT(*), MAX(minutes) FROM {table} WHERE subject ILIKE '%{word}%'

-- pages_of_a_site
SELECT page, COUNT(*) AS n FROM {table} WHERE page LIKE 'https://{short}%' GROUP BY page ORDER BY n DESC, page LIMIT 10

-- busiest_pages
SELECT page, COUNT(*) AS n FROM {table} WHERE minutes > {n} GROUP BY page ORDER BY n DESC, page LIMIT 10

-- authors
SELECT COUNT(DISTINCT author) FROM {table} WHERE minutes > {n}

-- author_and_subject
SELECT author, subject, COUNT(*) AS n FROM {table} WHERE minutes > {n} GROUP BY author, subject ORDER BY n DESC, author, subject LIMIT 10

-- longest_writers
SELECT author, SUM(LENGTH(body)) AS n FROM {table} WHERE minutes > {n} GROUP BY author ORDER BY n DESC, author LIMIT 10

-- mail_domains
SELECT REGEXP_EXTRACT(author, '@([a-z]+)[.]', 1) AS host, COUNT(*) AS n FROM {table} WHERE minutes > {n}
GROUP BY host ORDER BY n DESC, host LIMIT 10

-- first_by_body
SELECT body FROM {table} WHERE minutes > {n} ORDER BY body LIMIT 10 OFFSET 1000
