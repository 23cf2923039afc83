"""Answers SQL with DuckDB: a JSON string per line in, an object with "rows" or "error" per line out."""

import json
import math
import sys
from decimal import Decimal

import duckdb


def encode(cell: object) -> object:
    """Returns a cell as JSON can hold it."""
    if isinstance(cell, Decimal):
        return float(cell)
    if isinstance(cell, float) and not math.isfinite(cell):
        return {"float": str(cell)}
    return cell


def main() -> None:
    database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    for line in sys.stdin:
        reply: dict[str, object]
        try:
            rows = database.execute(json.loads(line)).fetchall()
            reply = {"rows": [[encode(cell) for cell in row] for row in rows]}
        except duckdb.Error as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
