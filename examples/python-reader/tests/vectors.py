"""Finds the test vectors."""

from functools import cache
from pathlib import Path

from gamay_segment import Segment

FOLDER = Path(__file__).resolve().parents[3] / "index" / "testdata" / "v1"
NAMES = sorted({path.stem for path in FOLDER.iterdir() if path.name != "README.md"})


@cache
def segment(name):
    return Segment.open(FOLDER / f"{name}.seg")


def columns():
    """Yields a label and the column, for every column of every vector."""
    for name in NAMES:
        for column in segment(name).columns.values():
            yield f"{name}: {column.field.name}", column


def elements_by_row(column):
    return column.values if column.field.multi_value else [[value] for value in column.values]
