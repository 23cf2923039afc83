"""Answers SQL with DuckDB.

The argument is a file of statements that make the tables. Each line of input is a JSON array of queries. Each line of
output is an array with an object for each query, which has "rows" or "error".
"""

import json
import math
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb


def encode(cell: object) -> object:
    """Returns a cell as JSON can hold it."""
    if isinstance(cell, list):
        return [encode(element) for element in cell]
    if isinstance(cell, Decimal) or (isinstance(cell, int) and not -(2**63) <= cell < 2**63):
        return {"decimal": str(cell)}
    if isinstance(cell, float) and not math.isfinite(cell):
        return {"float": str(cell)}
    if isinstance(cell, datetime):
        return {"time": f"{cell.isoformat()}Z"}
    if isinstance(cell, date):
        return {"time": f"{cell.isoformat()}T00:00:00Z"}
    return cell


class Oracle:
    def __init__(self, setup: str) -> None:
        self.setup = setup
        self.database = self.connect()

    def connect(self) -> duckdb.DuckDBPyConnection:
        database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        return database.execute("SET TimeZone = 'UTC'").execute(self.setup)

    def answer(self, query: str) -> dict[str, object]:
        try:
            return {"rows": encode([list(row) for row in self.database.execute(query).fetchall()])}
        except duckdb.Error as error:
            if isinstance(error, (duckdb.InternalException, duckdb.FatalException)):
                self.database = self.connect()  # DuckDB refuses all further work after these.
            return {"error": str(error)}


def main() -> None:
    oracle = Oracle(Path(sys.argv[1]).read_text(encoding="utf-8"))
    for line in sys.stdin:
        print(json.dumps([oracle.answer(query) for query in json.loads(line)]), flush=True)


if __name__ == "__main__":
    main()
