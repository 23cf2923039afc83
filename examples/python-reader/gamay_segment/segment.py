"""A whole segment: the segment section, and the way to everything else."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .column import Cell, Column, read_permutation
from .container import Container, Kind
from .cursor import Cursor
from .partitions import Partitioning
from .schema import read_schema
from .startree import StarTree
from .values import Value, read_optional


@dataclass(frozen=True)
class TimeRange:
    column: str
    smallest: Value | None
    largest: Value | None


class Segment:
    """Checksums are checked at once. A broken rule raises a SegmentError when the part that breaks it is read."""

    def __init__(self, data: bytes) -> None:
        self._container = Container(data)
        self.content_hash = f"{self._container.content_hash:016x}"
        cursor = self._container.section(0, Kind.SEGMENT)
        self.row_count, self._tree_count = cursor.u32(), cursor.u32()
        fields = read_schema(self._container.section(0, Kind.SCHEMA))
        self._columns = [Column(self._container, number, field, self.row_count) for number, field in enumerate(fields)]
        self.columns = {column.field.name: column for column in self._columns}
        self.time_range = self._read_time_range(cursor) if cursor.flag() else None
        self.partitions = dict(self._read_partitioning(cursor) for _ in range(cursor.u32()))

    @classmethod
    def open(cls, path: Path | str) -> "Segment":
        return cls(Path(path).read_bytes())

    def rows(self) -> Iterator[dict[str, Cell]]:
        """Yields each row by column name, with None for a null."""
        for row in range(self.row_count):
            yield {name: column.cells[row] for name, column in self.columns.items()}

    @cached_property
    def arrival(self) -> list[int] | None:
        """Each row's number before sorting."""
        cursor = self._container.find(0, Kind.ARRIVAL)
        return None if cursor is None else read_permutation(cursor, self.row_count)

    @cached_property
    def star_trees(self) -> list[StarTree]:
        return [StarTree(self._container, number, self._columns) for number in range(self._tree_count)]

    def _read_column(self, cursor: Cursor) -> Column:
        number = cursor.u32()
        cursor.require(number < len(self._columns), f"there is no column {number}")
        return self._columns[number]

    def _read_time_range(self, cursor: Cursor) -> TimeRange:
        field = self._read_column(cursor).field
        return TimeRange(field.name, read_optional(cursor, field.type), read_optional(cursor, field.type))

    def _read_partitioning(self, cursor: Cursor) -> tuple[str, Partitioning]:
        field, function, count = self._read_column(cursor).field, cursor.text(), cursor.u32()
        seen = list(cursor.packed(cursor.u32(), 32))
        cursor.require(count > 0 and all(partition < count for partition in seen), f"a partition is not below {count}")
        return field.name, Partitioning(field.type, function, count, seen)
