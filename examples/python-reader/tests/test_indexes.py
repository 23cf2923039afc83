"""What the golden files leave out follows from the rows. Works it out by FORMAT.md, and compares it with what is stored."""

import json
import unittest
from functools import reduce
from itertools import groupby
from operator import add

from gamay_segment.bloom import ZONE_ROWS
from gamay_segment.numbers import BLOCK_SIZE
from gamay_segment.partitions import text_of
from gamay_segment.values import Type, code_of

from . import terms, vectors


def stored(column):
    return [column.field.type.stored_of(element) for element in column.elements]


def codes(column):
    """Returns what the column's number sequence holds."""
    if column.dictionary is None:
        return stored(column)
    ids = {column.field.type.stored_of(value): i for i, value in enumerate(column.dictionary)}
    return [ids[element] for element in stored(column)]


def invert(column, terms_of):
    index = {}
    for row, elements in enumerate(vectors.elements_by_row(column)):
        for term in {term for element in elements for term in terms_of(element)}:
            index.setdefault(term, []).append(row)
    return index


class IndexTest(unittest.TestCase):
    def check_columns(self, having, check):
        chosen = [(label, column) for label, column in vectors.columns() if having(column)]
        self.assertTrue(chosen, "no vector has such a column")
        for label, column in chosen:
            with self.subTest(label):
                check(column)

    def test_column_extremes(self):
        def check(column):
            elements = stored(column)
            for found, expected in (column.smallest, min(elements, default=None)), (column.largest, max(elements, default=None)):
                absent = expected is None or (isinstance(expected, bytes) and len(expected) > 512)
                self.assertEqual(None if found is None else column.field.type.stored_of(found), None if absent else expected)

        self.check_columns(lambda column: True, check)

    def test_json_paths(self):
        def at(keys, document):
            return reduce(lambda value, key: value.get(key) if isinstance(value, dict) else None, keys, json.loads(document))

        def check(column):
            for keys, narrowed in column.paths.items():
                self.assertEqual([at(keys, document) for document in narrowed], [at(keys, document) for document in column.values])
                self.assertLess(len(set(narrowed)), 10)

        self.check_columns(lambda column: column.paths, check)

    def test_block_statistics(self):
        def check(column):
            numbers = codes(column)
            floats = column.dictionary is None and column.field.type.is_float
            for i, block in enumerate(column.blocks):
                rows = slice(i * BLOCK_SIZE, (i + 1) * BLOCK_SIZE)
                total = reduce(add, column.elements[rows], 0.0) if floats else float(sum(numbers[rows]))
                self.assertEqual((block.min, block.max), (min(numbers[rows]), max(numbers[rows])))
                self.assertEqual(code_of(block.sum), code_of(total))

        self.check_columns(lambda column: column.blocks, check)

    def test_sorted_columns_never_fall(self):
        self.check_columns(lambda column: column.sorted, lambda column: self.assertEqual(codes(column), sorted(codes(column))))

    def test_range_index_orders_rows_by_code(self):
        def check(column):
            self.assertEqual(column.range_order, sorted(range(column.element_count), key=codes(column).__getitem__))

        self.check_columns(lambda column: column.range_order, check)

    def test_bloom_zones_hold_their_rows(self):
        def check(column):
            for zone in range(column.bloom.zones):
                rows = slice(zone * ZONE_ROWS, (zone + 1) * ZONE_ROWS if column.bloom.zones > 1 else None)
                for value, _ in groupby(column.elements[rows]):
                    self.assertIn(zone, column.bloom.zones_for(value))

        self.check_columns(lambda column: column.bloom, check)

    def test_text_index(self):
        self.check_columns(lambda c: c.text_index, lambda c: self.assertEqual(c.text_index, invert(c, terms.text_terms)))

    def test_stop_words(self):
        def check(column):
            found = {word: rows for word, rows in column.stop_word_index.items() if rows}
            self.assertEqual(found, invert(column, terms.stop_words))

        self.check_columns(lambda column: column.stop_word_index, check)

    def test_json_index(self):
        self.check_columns(lambda c: c.json_index, lambda c: self.assertEqual(c.json_index, invert(c, terms.json_terms)))

    def test_partitions_seen(self):
        partitioned = [segment for segment in map(vectors.segment, vectors.NAMES) if segment.partitions]
        self.assertTrue(partitioned)
        for segment in partitioned:
            for name, partitioning in segment.partitions.items():
                with self.subTest(name):
                    found = {partitioning.partition_of(element) for element in segment.columns[name].elements}
                    self.assertEqual(sorted(found), partitioning.seen)

    def test_time_range(self):
        timed = [segment for segment in map(vectors.segment, vectors.NAMES) if segment.time_range]
        self.assertTrue(timed)
        for segment in timed:
            times = segment.columns[segment.time_range.column].elements
            extremes = min(times, default=None), max(times, default=None)
            self.assertEqual((segment.time_range.smallest, segment.time_range.largest), extremes)

    def test_floats_print_as_the_format_shows(self):
        for of in Type.FLOAT, Type.DOUBLE:
            for text in "0.0", "0.001", "25.0", "-9999999.0", "2.5E-4", "1.0E7", "NaN", "Infinity", "-Infinity":
                self.assertEqual(text_of(of, float(text)).decode(), text)
