-- customer_bill
SELECT COUNT(*), SUM(charge), SUM(bytes_in) FROM {table} WHERE customer = '{customer}'

-- customer_day
SELECT DATETRUNC('hour', ts) AS bucket, COUNT(*), MAX(duration_ms) FROM {table}
WHERE ts >= {from} AND ts < {day_later} AND customer = '{customer}'
GROUP BY bucket ORDER BY bucket LIMIT 25

-- customer_failures
SELECT status, site, COUNT(*) AS failed FROM {table} WHERE customer = '{customer}' AND status >= 400
GROUP BY status, site ORDER BY failed DESC, status, site LIMIT 15

-- customer_writers
SELECT verb, COUNT(DISTINCT user_id) FROM {table} WHERE customer = '{customer}' AND verb IN ('POST', 'PUT', 'PATCH')
GROUP BY verb ORDER BY verb LIMIT 3

-- user_latest
SELECT ts, trace_id, service, duration_ms FROM {table} WHERE user_id = {user} ORDER BY ts DESC, trace_id LIMIT 20

-- trace_lookup
SELECT ts, customer, user_id, service, status, message FROM {table} WHERE trace_id = '{trace}' LIMIT 5

-- site_traffic
SELECT service, COUNT(*), SUM(bytes_out) AS sent FROM {table} WHERE site = '{site}'
GROUP BY service ORDER BY sent DESC, service LIMIT 30

-- service_builds
SELECT build, status, COUNT(*), SUM(charge) FROM {table} WHERE service = '{service}'
GROUP BY build, status ORDER BY build DESC, status LIMIT 60

-- service_timeouts
SELECT ts, trace_id, site, message FROM {table} WHERE service = '{service}' AND status = 504
ORDER BY ts DESC, trace_id LIMIT 25

-- hour_tail_latency
SELECT site, PERCENTILE(duration_ms, 99), COUNT(*) FROM {table} WHERE ts >= {from} AND ts < {hour_later}
GROUP BY site ORDER BY site LIMIT 12

-- hour_traffic
SELECT DATETRUNC('minute', ts) AS bucket, SUM(bytes_out), AVG(duration_ms) FROM {table}
WHERE ts >= {from} AND ts < {hour_later}
GROUP BY bucket ORDER BY bucket LIMIT 61

-- day_heavy_customers
SELECT customer, SUM(bytes_out) AS sent FROM {table} WHERE ts >= {from} AND ts < {day_later} AND site = '{site}'
GROUP BY customer ORDER BY sent DESC, customer LIMIT 20
