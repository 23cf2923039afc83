"""Queries the table orders through pinotdb: as a DB-API driver, and through SQLAlchemy as Superset does."""

import os
import unittest
from datetime import datetime

import pinotdb  # type: ignore
import sqlalchemy as sa  # type: ignore

ADDRESS = os.environ["ADDRESS"]
FIRST = 9007199254740993


class DBAPI(unittest.TestCase):
    def setUp(self) -> None:
        host, port = ADDRESS.split(":")
        connection = pinotdb.connect(host=host, port=int(port), username="ada", password="secret")
        self.addCleanup(connection.close)
        self.cursor = connection.cursor()

    def test_values_keep_their_types(self) -> None:
        self.cursor.execute("SELECT id, city, paid, tags, extra, weight, placed FROM orders ORDER BY placed")
        placed = datetime.fromisoformat("2026-05-21 13:47:47.250")
        self.assertEqual(self.cursor.fetchone(), [FIRST, "Tromsø", True, ["a", "b"], {"gift": True}, 1.5, placed])

    def test_parameters_and_options(self) -> None:
        sql = "SELECT city, SUM(items) FROM orders WHERE city = %(city)s AND items IN (%(items)s) GROUP BY city"
        self.cursor.execute(sql, {"city": "L'Aquila", "items": [2, 7]}, queryOptions="timeoutMs=60000")
        self.assertEqual(self.cursor.fetchall(), [["L'Aquila", 7.0]])
        self.assertEqual([column[0] for column in self.cursor.description], ["city", "sum(items)"])

    def test_answers_that_need_no_segment(self) -> None:
        self.assertEqual(self.cursor.execute("SELECT 1").fetchall(), [[1]])
        self.assertEqual(self.cursor.execute("SELECT id FROM orders WHERE placed < 5").fetchall(), [])

    def test_errors_raise(self) -> None:
        with self.assertRaisesRegex(pinotdb.exceptions.DatabaseError, "cty"):
            self.cursor.execute("SELECT cty FROM orders")


class Superset(unittest.TestCase):
    def setUp(self) -> None:
        self.engine = sa.create_engine(f"pinot://ada:secret@{ADDRESS}/query/sql?controller=http://{ADDRESS}/")
        self.addCleanup(self.engine.dispose)

    def test_reflection(self) -> None:
        inspector = sa.inspect(self.engine)
        self.assertEqual(inspector.get_schema_names(), ["default"])
        self.assertEqual(inspector.get_table_names("default"), ["orders"])
        types = {column["name"]: type(column["type"]).__name__ for column in inspector.get_columns("orders")}
        self.assertEqual(len(types), 11)
        self.assertEqual([types[name] for name in ("id", "city", "placed")], ["BigInteger", "String", "TIMESTAMP"])

    def test_chart_of_a_reflected_table(self) -> None:
        orders = sa.Table("orders", sa.MetaData(), autoload_with=self.engine)
        total = sa.func.sum(orders.c["items"]).label("SUM(items)")
        chart = sa.select(orders.c.city, total).where(orders.c.id > 0).group_by(orders.c.city).order_by(total.desc()).limit(100)
        with self.engine.connect() as connection:
            self.assertEqual(connection.execute(chart).all(), [("L'Aquila", 7), ("Tromsø", 5)])

    def test_time_grains(self) -> None:
        def truncated(unit: str) -> str:
            return f"CAST(DATE_TRUNC('{unit}', CAST({{}} AS TIMESTAMP)) AS TIMESTAMP)"

        def rounded(minutes: int) -> str:
            return f"CAST(ROUND(DATE_TRUNC('minute', CAST({{}} AS TIMESTAMP)), {minutes * 60000}) AS TIMESTAMP)"

        grains = {
            truncated("second"): "2026-05-21 13:47:47",
            truncated("minute"): "2026-05-21 13:47",
            rounded(5): "2026-05-21 13:45",
            rounded(10): "2026-05-21 13:40",
            rounded(15): "2026-05-21 13:45",
            rounded(30): "2026-05-21 13:30",
            truncated("hour"): "2026-05-21 13:00",
            truncated("day"): "2026-05-21",
            truncated("week"): "2026-05-18",
            truncated("month"): "2026-05-01",
            truncated("quarter"): "2026-04-01",
            truncated("year"): "2026-01-01",
        }
        from_seconds = "DATETIMECONVERT(placed_s, '1:SECONDS:EPOCH', '1:MILLISECONDS:EPOCH', '1:SECONDS')"
        for grain, start in grains.items():
            for column in ("placed", from_seconds):
                bucket = grain.format(column)
                sql = (
                    f'SELECT {bucket} AS "__timestamp", COUNT(*) AS "count" FROM "default".orders '
                    f"WHERE placed >= '2026-05-21 00:00:00.000000' AND placed < '2026-05-22 00:00:00.000000' "
                    f'GROUP BY {bucket} ORDER BY "count" DESC LIMIT 10000'
                )
                with self.subTest(bucket), self.engine.connect() as connection:
                    self.assertEqual(connection.exec_driver_sql(sql).all(), [(datetime.fromisoformat(start), 1)])


if __name__ == "__main__":
    unittest.main()
