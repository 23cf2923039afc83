"""Rebuilds each golden JSON file from its segment. Whole documents are compared, so no key can go unchecked."""

import json
import subprocess
import sys
import unittest
from decimal import Decimal
from itertools import combinations, groupby
from pathlib import Path

from gamay_segment.__main__ import to_json
from gamay_segment.values import Type

from . import vectors


def ranges(rows):
    stretches = (list(stretch) for _, stretch in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]))
    return [[stretch[0][1], stretch[-1][1] + 1] for stretch in stretches]


def from_json(of, value):
    if of.is_float:
        return float(value)
    return {Type.BYTES: bytes.fromhex, Type.BIG_DECIMAL: Decimal}.get(of, lambda same: same)(value)


def describe_column(segment, column, probes):
    field = column.field
    found = {
        "name": field.name,
        "type": field.type_name,
        "multiValue": field.multi_value,
        "default": to_json(field.default),
        "dictionary": column.dictionary is not None,
        "values": [[len(list(run)), value] for value, run in groupby(map(to_json, column.values))],
        "nulls": ranges(column.nulls),
    }
    if column.null_elements is not None:
        found["nullElements"] = ranges(column.null_elements)
    if column.postings is not None:
        pairs = zip(column.dictionary, column.postings, strict=True)
        found["postings"] = [{"value": to_json(value), "rows": ranges(rows)} for value, rows in pairs]
    if column.bloom is not None:
        found["bloom"] = [[value, column.bloom.may_hold(from_json(field.type, value))] for value in probes]
    if column.range_order is not None:
        found["range"] = column.range_order
    if field.name in segment.partitions:
        found["partitions"] = segment.partitions[field.name].seen
    return found


def describe_tree(tree):
    names = [dimension.name for dimension in tree.dimensions]
    subsets = [list(subset) for size in range(len(names) + 1) for subset in combinations(names, size)]
    queries = [{"groupBy": subset, "groups": [describe_group(group) for group in tree.query(subset)]} for subset in subsets]
    return {"dimensions": names, "queries": queries}


def describe_group(group):
    return {"values": to_json(group.values), "partials": {key: to_json(partials) for key, partials in group.partials.items()}}


def describe(segment, golden):
    """Takes from `golden` only the values to ask the bloom filters about."""
    probes = {column["name"]: [value for value, _ in column.get("bloom", [])] for column in golden["columns"]}
    return {
        "rows": segment.row_count,
        "hash": segment.content_hash,
        "arrival": segment.arrival,
        "columns": [describe_column(segment, column, probes[name]) for name, column in segment.columns.items()],
        "starTrees": [describe_tree(tree) for tree in segment.star_trees],
    }


def in_order(document):
    for tree in document["starTrees"]:
        tree["queries"].sort(key=lambda query: query["groupBy"])
        for query in tree["queries"]:
            query["groups"].sort(key=lambda group: group["values"])
    return document


class GoldenTest(unittest.TestCase):
    def assert_same(self, found, golden, path):
        """Is assertEqual, but names the first difference instead of printing both documents."""
        if isinstance(found, dict) and isinstance(golden, dict):
            self.assertEqual(sorted(found), sorted(golden), path)
            for key in golden:
                self.assert_same(found[key], golden[key], f"{path}.{key}")
        elif isinstance(found, list) and isinstance(golden, list):
            self.assertEqual(len(found), len(golden), path)
            for i, pair in enumerate(zip(found, golden, strict=True)):
                self.assert_same(*pair, f"{path}[{i}]")
        else:
            # A float may be written as an integer, with only the digits that tell it from its neighbours.
            self.assertEqual(found, float(golden) if isinstance(found, float) else golden, path)

    def test_every_file_belongs_to_a_vector(self):
        self.assertIn("example", vectors.NAMES)
        paired = {f"{name}.{extension}" for name in vectors.NAMES for extension in ("seg", "json")}
        self.assertEqual({path.name for path in vectors.PATHS.values()}, paired)

    def test_segments_hold_what_the_golden_files_say(self):
        for name in vectors.NAMES:
            with self.subTest(name):
                golden = json.loads(vectors.PATHS[f"{name}.json"].read_bytes())
                self.assert_same(in_order(describe(vectors.segment(name), golden)), in_order(golden), name)


class CommandLineTest(unittest.TestCase):
    def run_on(self, name):
        command = [sys.executable, "-m", "gamay_segment", vectors.PATHS[name]]
        return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)

    def test_prints_rows_with_nulls(self):
        rows = [json.loads(line) for line in self.run_on("example.seg").stdout.splitlines()]
        self.assertEqual(rows, [{"city": "Oslo", "price": 1.25}, {"city": "Lima", "price": None}, {"city": "Oslo", "price": 2.5}])

    def test_prints_decimals_and_lists_as_they_were_written(self):
        rows = [json.loads(line) for line in self.run_on("exact.seg").stdout.splitlines()]
        self.assertEqual([row["price"] for row in rows[:2]], ["12.50", "-0.01"])
        self.assertEqual([row["tags"] for row in rows[1:5]], [None, ["a"], [None, "b"], []])

    def test_refuses_another_kind_of_file(self):
        result = self.run_on("example.json")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, r"^\S.*example.json: not a segment file")
