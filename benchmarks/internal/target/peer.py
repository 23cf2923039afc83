"""Runs SQL in DuckDB or ClickHouse, and times it within this process.

The arguments are the engine and its folder. Each line of standard input is a statement as a JSON string. Its reply is
a line of JSON on descriptor 3, since the engines may print on standard output.
"""

import decimal
import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

Reply = dict[str, Any]


def duckdb_runner(folder: str) -> Callable[[str], Reply]:
    # Unless it is told otherwise, DuckDB writes an older format, which is larger.
    config = {"storage_compatibility_version": "latest", "autoinstall_known_extensions": False}
    database = importlib.import_module("duckdb").connect(os.path.join(folder, "peer.duckdb"), config=config)
    database.execute("SET enable_progress_bar = false")

    def run(sql: str) -> Reply:
        began = time.perf_counter_ns()
        rows = database.execute(sql).fetchall()
        return {"took": time.perf_counter_ns() - began, "rows": rows}

    return run


def clickhouse_runner(folder: str) -> Callable[[str], Reply]:
    session = importlib.import_module("chdb.session").Session(folder)
    # The condition cache remembers which rows passed a filter, which is a cache of results.
    session.query("SET use_query_condition_cache = 0")
    session.query("SET output_format_json_quote_64bit_integers = 0")
    session.query("SET join_use_nulls = 1, schema_inference_make_columns_nullable = 0")

    def run(sql: str) -> Reply:
        began = time.perf_counter_ns()
        lines = session.query(sql, "JSONCompactEachRow").bytes()
        return {"took": time.perf_counter_ns() - began, "rows": [json.loads(line) for line in lines.splitlines()]}

    return run


def plain(value: object) -> float | str:
    return float(value) if isinstance(value, decimal.Decimal) else str(value)


def main() -> None:
    engine, folder = sys.argv[1:]
    run = {"duckdb": duckdb_runner, "clickhouse": clickhouse_runner}[engine](folder)
    with open(3, "w", encoding="utf-8") as replies:
        for line in sys.stdin:
            try:
                reply = json.dumps(run(json.loads(line)), default=plain, allow_nan=False)
            except Exception as error:  # noqa: BLE001 - whatever fails a statement is its reply
                reply = json.dumps({"error": str(error)})
            print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()
