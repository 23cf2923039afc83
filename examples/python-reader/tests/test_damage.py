"""Damaged and too-new copies of the vectors are refused, with the reason."""

import contextlib
import random
import struct
import unittest

import crc32c
import xxhash

from gamay_segment import DamagedError, Segment, SegmentError, UnsupportedError
from gamay_segment.container import CHUNK_SIZE, ENTRY_SIZE, TRAILER_SIZE, Kind

from . import vectors

ENTRY = struct.Struct("<IHHQQ")
PARTS = "values", "nulls", "blocks", "postings", "bloom", "range_order", "text_index", "json_index"


class Copy:
    """The bytes of a vector, to change."""

    def __init__(self, name):
        self.data = bytearray(vectors.PATHS[f"{name}.seg"].read_bytes())
        self.trailer = len(self.data) - TRAILER_SIZE
        (self.directory,) = struct.unpack_from("<Q", self.data, self.trailer)
        self.entries, self.sections = {}, {}
        for at in range(self.directory, self.trailer, ENTRY_SIZE):
            owner, kind, _, offset, size = ENTRY.unpack_from(self.data, at)
            self.entries[owner, kind], self.sections[owner, kind] = at, range(offset, offset + size)

    def sealed(self):
        """Returns the bytes with every checksum made right, so that only the rules of the format can refuse them."""
        data, trailer = self.data, self.trailer
        for section in self.sections.values():
            for i, start in enumerate(section[::CHUNK_SIZE]):
                chunk = data[start : min(start + CHUNK_SIZE, section.stop)]
                struct.pack_into("<I", data, section.stop + 4 * i, crc32c.crc32c(chunk))
        checksum = crc32c.crc32c(data[self.directory : trailer])
        struct.pack_into("<IQ", data, trailer + 12, checksum, xxhash.xxh64_intdigest(data[:trailer]))
        struct.pack_into("<I", data, trailer + 52, crc32c.crc32c(data[:64] + data[trailer : trailer + 52]))
        return bytes(data)


def read_everything(data):
    segment = Segment(bytes(data))
    parts = [getattr(column, part) for column in segment.columns.values() for part in PARTS]
    answers = [tree.query([dimension.name for dimension in tree.dimensions[-1:]]) for tree in segment.star_trees]
    return parts, answers, segment.arrival, list(segment.rows())


class DamageTest(unittest.TestCase):
    def test_any_flipped_byte(self):
        data = Copy("example").data
        for at in range(len(data)):
            with self.subTest(at), self.assertRaises(SegmentError):
                Segment(bytes(data[:at]) + bytes([data[at] ^ 0x10]) + data[at + 1 :])

    def test_any_truncation(self):
        data = bytes(Copy("example").data)
        for size in range(len(data)):
            with self.subTest(size), self.assertRaises(DamagedError):
                Segment(data[:size])

    def test_checksum_error_names_the_section(self):
        copy = Copy("example")
        copy.data[copy.sections[1, Kind.VALUES][-1]] ^= 1
        with self.assertRaisesRegex(DamagedError, "values section of owner 1: checksum mismatch in chunk 0"):
            Segment(bytes(copy.data))

    def test_newer_version_is_told_before_any_checksum(self):
        copy = Copy("example")
        copy.data[8] = 3
        with self.assertRaisesRegex(UnsupportedError, "version 3"):
            Segment(bytes(copy.data))

    def test_unknown_section_is_skipped_unless_required(self):
        copy = Copy("example")
        entry = copy.entries[0, Kind.POSTINGS]
        struct.pack_into("<HH", copy.data, entry + 4, 999, 0)
        self.assertEqual(list(Segment(copy.sealed()).rows()), list(vectors.segment("example").rows()))
        struct.pack_into("<HH", copy.data, entry + 4, 999, 1)
        with self.assertRaisesRegex(UnsupportedError, "required section of kind 999"):
            Segment(copy.sealed())

    def test_offset_of_an_empty_text_payload_is_not_used(self):
        copy = Copy("texts")
        owner = list(vectors.segment("texts").columns).index("blank")
        struct.pack_into("<I", copy.data, copy.sections[owner, Kind.VALUES][8], 2**32 - 1)
        self.assertEqual(set(Segment(copy.sealed()).columns["blank"].values), {""})

    def test_broken_rules_under_good_checksums(self):
        for owner, kind, position, byte, reason in [
            (0, Kind.VALUES, 8 + 24, 7, "an id is not in the dictionary"),
            (1, Kind.VALUES, 8 + 40, 9, "do not fit"),
            (1, Kind.VALUES, 8 + 44, 33, "a width of 33"),
            (1, Kind.VALUES, 8 + 46, 4, "form 4"),
            (1, Kind.NULLS, -4, 3, "do not ascend below 3"),
        ]:
            with self.subTest(reason), self.assertRaisesRegex(DamagedError, reason):
                copy = Copy("example")
                copy.data[copy.sections[owner, kind][position]] = byte
                read_everything(copy.sealed())

    def test_random_damage_under_good_checksums_raises_no_other_error(self):
        choose = random.Random(1)
        for name in ("types", "numbers", "texts", "indexes", "startree") * 60:
            copy = Copy(name)
            section = choose.choice(list(copy.sections.values()))
            at = choose.choice(section[: choose.choice((64, None))])
            copy.data[at] = choose.randrange(256)
            with self.subTest(name, at=at), contextlib.suppress(SegmentError):
                read_everything(copy.sealed())
