"""The star-tree section, and queries that walk it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count
from typing import NamedTuple

from .aggregates import partials_of
from .column import Column, read_values
from .container import Container, Kind
from .cursor import Cursor
from .values import Stored, Type, Value, read_type

Filters = Mapping[str, Callable[[Value], bool]]


class Node(NamedTuple):
    id: int
    start: int
    end: int
    total: int
    first_child: int
    children: int
    star: int


@dataclass(frozen=True)
class Dimension:
    name: str
    type: Type
    dictionary: list[Value]
    values: list[Value]  # One for each record.


@dataclass(frozen=True)
class Group:
    values: list[Value]
    partials: dict[str, list[Value]]


class StarTree:
    """`aggregates` has, by key, each partial's value in each record."""

    def __init__(self, container: Container, number: int, columns: list[Column]) -> None:
        cursor = container.section(number, Kind.STAR_TREE)
        self.record_count, first_column = cursor.u32(), cursor.u32()
        cursor.require(first_column >= len(columns), "its records are in a column of the schema")
        sections = (container.section(owner, Kind.VALUES) for owner in count(first_column))
        self.dimensions = [self._read_dimension(cursor, columns, sections) for _ in range(cursor.u32())]
        self.aggregates = dict(self._read_aggregate(cursor, sections) for _ in range(cursor.u32()))
        cursor.align(4)
        self.nodes = [Node(*cursor.packed(7, 32)) for _ in range(cursor.u32())]
        self._check_nodes(cursor)

    def query(self, group_by: Sequence[str] = (), where: Filters | None = None) -> list[Group]:
        """Aggregates the rows that pass a test on each dimension in `where`."""
        filters = where or {}
        by_name = {dimension.name: dimension for dimension in self.dimensions}
        grouped, tested = [by_name[name] for name in group_by], [by_name[name] for name in filters]
        groups: dict[tuple[Stored, ...], list[int]] = {}
        for record in self._walk(self.nodes[0], 0, {*group_by, *filters}, filters):
            if all(filters[d.name](d.values[record]) for d in tested):
                # Codes make the key, since a NaN does not equal itself.
                groups.setdefault(tuple(d.type.stored_of(d.values[record]) for d in grouped), []).append(record)
        return [Group([d.values[records[0]] for d in grouped], self.merge(records)) for records in groups.values()]

    def _walk(self, node: Node, depth: int, used: set[str], filters: Filters) -> Iterator[int]:
        if not any(dimension.name in used for dimension in self.dimensions[depth:]):
            yield node.total
        elif node.children == 0:
            yield from range(node.start, node.end)
        elif (dimension := self.dimensions[depth]).name not in used and node.star:
            yield from self._walk(self.nodes[node.first_child + node.children], depth + 1, used, filters)
        else:
            passes = filters.get(dimension.name, lambda _: True)
            for child in self.nodes[node.first_child : node.first_child + node.children]:
                if passes(dimension.dictionary[child.id]):
                    yield from self._walk(child, depth + 1, used, filters)

    def merge(self, records: Sequence[int]) -> dict[str, list[Value]]:
        """Merges the partials of one or more records, leaving out keys that are not known."""
        merged = {}
        for key, columns in self.aggregates.items():
            if partials := partials_of(key):
                pairs = zip(partials, columns, strict=True)
                merged[key] = [reduce(partial.merge, (column[record] for record in records)) for partial, column in pairs]
        return merged

    def _read_dimension(self, cursor: Cursor, columns: list[Column], sections: Iterator[Cursor]) -> Dimension:
        number = cursor.u32()
        cursor.require(number < len(columns), f"there is no column {number}")
        field, dictionary = columns[number].field, columns[number].dictionary
        if dictionary is None or field.multi_value:
            raise cursor.damaged(f"column {field.name} cannot be a dimension")
        values = read_values(next(sections), field.type, self.record_count, dictionary)
        return Dimension(field.name, field.type, dictionary, values)

    def _read_aggregate(self, cursor: Cursor, sections: Iterator[Cursor]) -> tuple[str, list[list[Value]]]:
        key = cursor.text()
        types = [read_type(cursor) for _ in range(cursor.u32())]
        if partials := partials_of(key):
            cursor.require(types == [partial.type for partial in partials], f"the partials of {key} have the wrong types")
        return key, [read_values(next(sections), of, self.record_count) for of in types]

    def _check_nodes(self, cursor: Cursor) -> None:
        """Checks that the nodes make one breadth-first tree, so that a walk stays in bounds and ends."""
        depths = [0]
        for number, node in enumerate(self.nodes):
            cursor.require(number < len(depths), f"node {number} has no parent")
            cursor.require(node.start <= node.end <= self.record_count > node.total, f"node {number} has no such records")
            if node.children == 0:
                continue
            depth, end = depths[number], node.first_child + node.children
            in_place = node.first_child == len(depths) and node.star <= 1 and end + node.star <= len(self.nodes)
            cursor.require(in_place and depth < len(self.dimensions), f"the children of node {number} are out of place")
            ids = len(self.dimensions[depth].dictionary)
            cursor.require(all(child.id < ids for child in self.nodes[node.first_child : end]), "an id is not in the dictionary")
            depths += [depth + 1] * (node.children + node.star)
        cursor.require(len(self.nodes) > 0, "there is no root")
