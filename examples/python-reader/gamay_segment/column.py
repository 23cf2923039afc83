"""A column's values and indexes, each decoded when it is first asked for."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from .bloom import Bloom
from .container import Container, Kind
from .cursor import Cursor
from .numbers import NumberBlock, read_blocks, read_number_dictionary, read_numbers
from .rowlists import read_row_lists
from .schema import Field
from .texts import read_texts
from .values import Stored, Type, Value, read_optional

STOP_WORDS = (
    b"a an and are as at be but by for if in into is it no not of on or such than that the their then there these they "
    b"this those to was will with"
)

FIRST_PATH_COLUMN = 1 << 30
MAX_PATHS = 64

Row = Value | list[Value]
Cell = Value | Sequence[Value | None] | None


def read_values(cursor: Cursor, of: Type, count: int, dictionary: list[Value] | None = None) -> list[Value]:
    """Reads a values section that must have `count` elements."""
    cursor.require(cursor.at(0).u32() == count, f"the sequence does not have {count} elements")
    if dictionary is not None:
        ids = read_numbers(cursor)
        cursor.require(all(0 <= i < len(dictionary) for i in ids), "an id is not in the dictionary")
        return [dictionary[i] for i in ids]
    stored: Sequence[Stored] = read_texts(cursor) if of.is_text else read_numbers(cursor, floats=of.is_float)
    return [of.value_of(element) for element in stored]


def read_permutation(cursor: Cursor, rows: int) -> list[int]:
    """Reads a range or arrival section."""
    order = read_numbers(cursor)
    cursor.require(len(order) == rows and sorted(order) == list(range(rows)), "it does not hold each row once")
    return order


class Column:
    """An index that the column does not have is None."""

    def __init__(self, container: Container, number: int, field: Field, rows: int) -> None:
        self._container, self._number, self._rows = container, number, rows
        self.field = field
        cursor = self._section(Kind.COLUMN)
        self.element_count, self.sorted = cursor.u32(), cursor.flag()
        self.smallest, self.largest = read_optional(cursor, field.type), read_optional(cursor, field.type)
        cursor.require(field.multi_value or self.element_count == rows, f"{self.element_count} elements in {rows} rows")

    @cached_property
    def dictionary(self) -> list[Value] | None:
        if (cursor := self._find(Kind.DICTIONARY)) is None:
            return None
        entries: Sequence[Stored] = read_texts(cursor) if self.field.type.is_text else read_number_dictionary(cursor)
        _require_ascending(cursor, entries)
        return [self.field.type.value_of(entry) for entry in entries]

    @cached_property
    def elements(self) -> list[Value]:
        return read_values(self._section(Kind.VALUES), self.field.type, self.element_count, self.dictionary)

    @cached_property
    def values(self) -> Sequence[Row]:
        """A value for each row, or a list in a multi-value column. A null row has the default."""
        if not self.field.multi_value:
            return self.elements
        return [self.elements[start:end] for start, end in self._spans]

    @cached_property
    def cells(self) -> Sequence[Cell]:
        """The rows as they were written: with None for each null, and a DECIMAL with its point."""
        scaled, null_elements, nulls = self.field.type is Type.DECIMAL, set(self.null_elements or ()), set(self.nulls)
        values = [Decimal(f"{n!s}e-{self.field.scale}") for n in self.elements] if scaled else self.elements
        elements = [None if i in null_elements else value for i, value in enumerate(values)]
        rows: Sequence[Cell] = [elements[start:end] for start, end in self._spans] if self.field.multi_value else elements
        return [None if row in nulls else cell for row, cell in enumerate(rows)]

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        cursor = self._section(Kind.ENDS)
        bounds = [0, *read_numbers(cursor)]
        cursor.require(len(bounds) == self._rows + 1, "there is not an end for each row")
        cursor.require(bounds == sorted(bounds) and bounds[-1] == self.element_count, "ends do not ascend to the last element")
        return list(pairwise(bounds))

    @cached_property
    def nulls(self) -> list[int]:
        cursor = self._find(Kind.NULLS)
        return [] if cursor is None else read_row_lists(cursor, 1, self._rows)[0]

    @cached_property
    def null_elements(self) -> list[int] | None:
        """The positions of the elements that are null, if any list is empty or holds a null."""
        if (cursor := self._find(Kind.NULL_ELEMENTS)) is None:
            return None
        flags = read_numbers(cursor)
        cursor.require(len(flags) == self.element_count and set(flags) <= {0, 1}, "there is not a flag for each element")
        return [position for position, flag in enumerate(flags) if flag]

    @cached_property
    def blocks(self) -> list[NumberBlock] | None:
        """The blocks of elements with their statistics, which are of ids if there is a dictionary. Texts have none."""
        raw = self.dictionary is None
        if raw and self.field.type.is_text:
            return None
        return read_blocks(self._section(Kind.VALUES), floats=raw and self.field.type.is_float)

    @cached_property
    def postings(self) -> list[list[int]] | None:
        """The rows of each entry of the dictionary."""
        if (cursor := self._find(Kind.POSTINGS)) is None:
            return None
        if self.dictionary is None:
            raise cursor.damaged("the column has no dictionary")
        return read_row_lists(cursor, len(self.dictionary), self._rows)

    @cached_property
    def bloom(self) -> Bloom | None:
        cursor = self._find(Kind.BLOOM)
        return None if cursor is None else Bloom(cursor, self.field.type, self._rows)

    @cached_property
    def range_order(self) -> list[int] | None:
        """The rows in order of their values."""
        cursor = self._find(Kind.RANGE)
        return None if cursor is None else read_permutation(cursor, self._rows)

    @cached_property
    def paths(self) -> dict[tuple[str, ...], list[Value]] | None:
        """By the keys of a JSON path, each row's document narrowed to that."""
        if (cursor := self._find(Kind.PATHS)) is None:
            return None
        count = cursor.u32()
        cursor.require(1 <= count <= MAX_PATHS and self.field.type.is_text, "the column cannot have these paths")
        paths = {}
        for i in range(count):
            keys = tuple(cursor.text() for _ in range(cursor.u32()))
            number = FIRST_PATH_COLUMN + MAX_PATHS * self._number + i
            entries = [self.field.type.value_of(entry) for entry in read_texts(self._container.section(number, Kind.DICTIONARY))]
            paths[keys] = read_values(self._container.section(number, Kind.VALUES), self.field.type, self._rows, entries)
        return paths

    @cached_property
    def text_index(self) -> dict[bytes, list[int]] | None:
        """The rows of each word."""
        return self._term_index(Kind.TEXT_TERMS, Kind.TEXT_POSTINGS)

    @cached_property
    def stop_word_index(self) -> dict[bytes, list[int]] | None:
        """The rows of each word that the text index leaves out."""
        if (cursor := self._find(Kind.STOP_WORDS)) is None:
            return None
        return dict(zip(STOP_WORDS.split(), read_row_lists(cursor, len(STOP_WORDS.split()), self._rows), strict=True))

    @cached_property
    def json_index(self) -> dict[bytes, list[int]] | None:
        """The rows of each pair of path and value."""
        return self._term_index(Kind.JSON_TERMS, Kind.JSON_POSTINGS)

    def _term_index(self, terms_kind: Kind, postings_kind: Kind) -> dict[bytes, list[int]] | None:
        if (cursor := self._find(terms_kind)) is None:
            return None
        terms = read_texts(cursor)
        _require_ascending(cursor, terms)
        return dict(zip(terms, read_row_lists(self._section(postings_kind), len(terms), self._rows), strict=True))

    def _find(self, kind: Kind) -> Cursor | None:
        return self._container.find(self._number, kind)

    def _section(self, kind: Kind) -> Cursor:
        return self._container.section(self._number, kind)


def _require_ascending(cursor: Cursor, entries: Sequence[Stored]) -> None:
    cursor.require(len(entries) > 0 and list(entries) == sorted(set(entries)), "entries are missing or do not strictly ascend")
