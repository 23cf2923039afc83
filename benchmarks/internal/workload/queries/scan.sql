-- count_slow
SELECT COUNT(*) FROM {table} WHERE duration_ms >= {n}

-- sum_elsewhere
SELECT SUM(bytes_out), MAX(bytes_in), AVG(charge) FROM {table} WHERE site <> '{site}' AND duration_ms < {n}

-- weighted_sum
SELECT SUM(charge * bytes_in) FROM {table} WHERE duration_ms > {n} AND bytes_out BETWEEN 1000 AND 20000

-- by_service
SELECT service, COUNT(*), AVG(duration_ms), SUM(charge) FROM {table} WHERE bytes_in > {n}
GROUP BY service ORDER BY service LIMIT 30

-- by_three_keys
SELECT site, verb, service, SUM(bytes_out) AS sent FROM {table} WHERE bytes_in > {n}
GROUP BY site, verb, service ORDER BY sent DESC, site, verb, service LIMIT 40

-- by_hour
SELECT DATETRUNC('hour', ts) AS bucket, SUM(bytes_in), MAX(duration_ms) FROM {table} WHERE bytes_out > {n}
GROUP BY bucket ORDER BY bucket LIMIT 170

-- failure_share
SELECT verb, SUM(CASE WHEN status = 200 THEN 0 ELSE 1 END), AVG(bytes_out - bytes_in) FROM {table} WHERE duration_ms < {n}
GROUP BY verb ORDER BY verb LIMIT 6

-- heaviest_users
SELECT user_id, SUM(duration_ms) AS spent FROM {table} WHERE bytes_out > {n}
GROUP BY user_id ORDER BY spent DESC, user_id LIMIT 20

-- users_by_verb
SELECT verb, COUNT(DISTINCT user_id) FROM {table} WHERE bytes_out > {n} GROUP BY verb ORDER BY verb LIMIT 6

-- p90_by_site
SELECT site, PERCENTILE(duration_ms, 90) FROM {table} WHERE bytes_in > {n} GROUP BY site ORDER BY site LIMIT 12

-- largest_replies
SELECT bytes_out, trace_id, customer, ts FROM {table} WHERE duration_ms < {n} ORDER BY bytes_out DESC, trace_id LIMIT 20

-- message_search
SELECT COUNT(*) FROM {table} WHERE message LIKE '%backend {n}%'
