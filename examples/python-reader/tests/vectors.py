"""Finds the test vectors."""

from functools import cache
from pathlib import Path

from gamay_segment import Segment

PATHS = {path.name: path for path in (Path(__file__).resolve().parents[3] / "index" / "testdata").glob("v*/*")}
NAMES = sorted({path.stem for path in PATHS.values()})


@cache
def segment(name):
    return Segment.open(PATHS[f"{name}.seg"])


def columns():
    """Yields a label and the column, for every column of every vector."""
    for name in NAMES:
        for column in segment(name).columns.values():
            yield f"{name}: {column.field.name}", column


def elements_by_row(column):
    return column.values if column.field.multi_value else [[value] for value in column.values]
