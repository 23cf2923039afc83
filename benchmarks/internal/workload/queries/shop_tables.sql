-- The tables of a shop, in DuckDB's SQL. Each value is a hash of its row's number, so that any machine makes the same rows.
CREATE OR REPLACE TEMP MACRO uniform(i, salt) AS (hash(i * 64 + salt) >> 11) / 9007199254740992;
CREATE OR REPLACE TEMP MACRO below(i, salt, n) AS CAST(floor(uniform(i, salt) * n) AS INT);
CREATE OR REPLACE TEMP MACRO skewed(i, salt, n) AS CAST(floor(pow(uniform(i, salt), 3) * n) AS INT);
CREATE OR REPLACE TEMP MACRO sometimes(i, salt, share, x) AS CASE WHEN uniform(i, salt) < share THEN x END;
CREATE OR REPLACE TEMP MACRO syllable(n) AS substr('kalomirensatuvobedapinozuharigef', 1 + n % 16 * 2, 2);
CREATE OR REPLACE TEMP MACRO word(n) AS syllable(n) || syllable(n // 16) || if(n < 256, '', syllable(n // 256)) || if(n < 4096, '', syllable(n // 4096));
CREATE OR REPLACE TEMP MACRO country(n) AS chr(65 + n % 26) || chr(65 + n * 7 // 26);

COPY (
	SELECT
		i AS id,
		TIMESTAMP '2024-01-01' + to_seconds(i * 31622400 // {rows} + below(i, 1, 600)) AS ts,
		sometimes(i, 2, 0.8, ts + to_seconds(skewed(i, 3, 1209600))) AS shipped,
		sometimes(i, 4, 0.9, DATE '2023-01-01' + below(i, 5, 1000)) AS due,
		CAST(skewed(i, 6, {rows} // 25) AS BIGINT) AS user_id,
		skewed(i, 7, 20000) AS product_id,
		below(i, 8, 300) AS store_id,
		CAST(hash(i // 5 + below(i, 9, 50)) >> 12 AS BIGINT) AS session_id,
		1 + skewed(i, 10, 20) AS quantity,
		sometimes(i, 11, 0.95, CAST(exp(2 + 4 * uniform(i, 12) + 4 * uniform(i, 13)) AS INT)) AS latency,
		CAST(pow(uniform(i, 14), 2) * 100000000 AS BIGINT) AS bytes,
		CAST(1 + skewed(i, 15, 200000) / 100 AS DECIMAL(10, 2)) AS price,
		sometimes(i, 16, 0.4, CAST(below(i, 17, 50) / 100 AS DECIMAL(4, 2))) AS discount,
		uniform(i, 18) * 100 AS score,
		sometimes(i, 19, 0.7, (1 + below(i, 20, 4000)) / 8) AS weight,
		uniform(i, 21) < 0.6 AS mobile,
		sometimes(i, 22, 0.5, uniform(i, 23) < 0.04) AS refunded,
		['paid', 'shipped', 'open', 'cancelled', 'returned'][1 + skewed(i, 24, 5)] AS status,
		country(skewed(i, 25, 60)) AS country,
		sometimes(i, 26, 0.95, upper(syllable(skewed(i, 27, 5000))) || word(skewed(i, 27, 5000))) AS city,
		sometimes(i, 28, 0.1, 'SAVE' || below(i, 29, 200)) AS coupon,
		CAST(10000 + skewed(i, 30, 40000) AS VARCHAR) AS zip,
		word(user_id % 60000) || '.' || user_id || '@' || word(user_id % 37) || '.example' AS email,
		'https://' || word(skewed(i, 31, 400)) || '.example/' || word(skewed(i, 32, 30)) || '/' || word(skewed(i, 33, 3000))
			|| coalesce(sometimes(i, 34, 0.2, '?page=' || below(i, 35, 100)), '') AS url,
		sometimes(i, 36, 0.6, concat_ws(' ', word(skewed(i, 37, 9000)), word(skewed(i, 38, 9000)), word(skewed(i, 39, 9000)),
			sometimes(i, 40, 0.5, upper(word(skewed(i, 41, 9000)))), sometimes(i, 42, 0.3, below(i, 43, 100000)))) AS note,
		printf('%016x', hash(i)) AS token
	FROM range({rows}) AS numbers(i)
) TO '{folder}/sales.parquet';

COPY (
	SELECT
		i AS user_key,
		word(below(i, 1, 50000)) AS user_name,
		['free', 'basic', 'plus', 'business'][1 + skewed(i, 2, 4)] AS tier,
		country(skewed(i, 3, 60)) AS home,
		sometimes(i, 4, 0.85, 18 + below(i, 5, 60)) AS age,
		DATE '2018-01-01' + below(i, 6, 2200) AS joined
	FROM range({rows} // 25) AS numbers(i)
) TO '{folder}/users.parquet';

COPY (
	SELECT
		CAST(i AS INT) AS product_key,
		word(i) || ' ' || word(below(i, 1, 500)) AS title,
		word(skewed(i, 2, 25)) AS category,
		sometimes(i, 3, 0.9, word(skewed(i, 4, 800))) AS brand,
		CAST(below(i, 5, 50000) / 100 AS DECIMAL(10, 2)) AS cost
	FROM range(19000) AS numbers(i)
) TO '{folder}/products.parquet';

COPY (
	SELECT
		CAST(i AS INT) AS store_key,
		['north', 'south', 'east', 'west', 'online'][1 + below(i, 1, 5)] AS region,
		country(below(i, 2, 60)) AS store_country,
		50 + below(i, 3, 5000) AS area
	FROM range(300) AS numbers(i)
) TO '{folder}/stores.parquet';

COPY (
	SELECT country(CAST(i AS INT)) AS code, word(i % 6) AS continent, CAST(below(i, 1, 28) / 100 AS DECIMAL(4, 2)) AS tax
	FROM range(60) AS numbers(i)
) TO '{folder}/countries.parquet';
