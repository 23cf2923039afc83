-- Derived from queries 1 and 6 of TPC-H, by the Transaction Processing Performance Council. Dates are days since 1970.

-- q1
SELECT l_returnflag, l_linestatus, SUM(l_quantity), SUM(l_extendedprice),
  SUM(l_extendedprice * (1 - l_discount)), SUM(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
  AVG(l_quantity), AVG(l_extendedprice), AVG(l_discount), COUNT(*)
FROM {table} WHERE l_shipdate <= {last_shipdate}
GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus LIMIT 10

-- q6
SELECT SUM(l_extendedprice * l_discount) FROM {table}
WHERE l_shipdate >= {year} AND l_shipdate < {year_later}
  AND l_discount BETWEEN {least_discount} AND {most_discount} AND l_quantity < {quantity}
