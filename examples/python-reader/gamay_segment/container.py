"""The header, trailer and directory, and every checksum."""

from enum import IntEnum

import crc32c
import xxhash

from .cursor import Cursor, ceil_div
from .errors import DamagedError, UnsupportedError

MAGIC = b"GAMAYSEG"
VERSION = 2
HEADER_SIZE = TRAILER_SIZE = ALIGNMENT = 64
ENTRY_SIZE = 24
CHUNK_SIZE = 16384
REQUIRED = 1


class Kind(IntEnum):
    SEGMENT = 1
    SCHEMA = 2
    COLUMN = 3
    VALUES = 4
    ENDS = 5
    DICTIONARY = 6
    NULLS = 7
    POSTINGS = 8
    BLOOM = 9
    RANGE = 10
    STAR_TREE = 11
    ARRIVAL = 12
    TEXT_TERMS = 13
    TEXT_POSTINGS = 14
    JSON_TERMS = 15
    JSON_POSTINGS = 16
    NULL_ELEMENTS = 17
    STOP_WORDS = 18
    PATHS = 20


KNOWN_KINDS = frozenset(Kind)


def section_name(owner: int, kind: int) -> str:
    name = Kind(kind).name.lower().replace("_", "-") if kind in KNOWN_KINDS else f"kind {kind}"
    return f"{name} section of owner {owner}"


class Container:
    """A file's sections. All checksums and the content hash are checked up front."""

    def __init__(self, data: bytes) -> None:
        _check_frame(data)
        trailer = Cursor(data[-TRAILER_SIZE:], "trailer")
        offset, count, checksum, self.content_hash = trailer.u64(), trailer.u32(), trailer.u32(), trailer.u64()
        trailer.require(offset + count * ENTRY_SIZE == len(data) - TRAILER_SIZE, "the directory does not end at the trailer")
        directory = Cursor(data[offset:-TRAILER_SIZE], "directory")
        directory.require(crc32c.crc32c(directory.data) == checksum, "checksum mismatch")
        self._sections = _read_sections(directory, data[:offset])
        trailer.require(xxhash.xxh64_intdigest(data[:-TRAILER_SIZE]) == self.content_hash, "content hash mismatch")

    def find(self, owner: int, kind: Kind) -> Cursor | None:
        data = self._sections.get((owner, kind))
        return None if data is None else Cursor(data, section_name(owner, kind))

    def section(self, owner: int, kind: Kind) -> Cursor:
        found = self.find(owner, kind)
        if found is None:
            raise DamagedError(f"the {section_name(owner, kind)} is missing")
        return found


def _check_frame(data: bytes) -> None:
    if not data.startswith(MAGIC):
        raise DamagedError("not a segment file: it does not start with GAMAYSEG")
    version = Cursor(data, "header", len(MAGIC)).u32()
    if not 1 <= version <= VERSION:
        raise UnsupportedError(f"the file is of version {version}, and this reader knows only versions up to {VERSION}")
    if len(data) < HEADER_SIZE + TRAILER_SIZE or not data.endswith(MAGIC):
        raise DamagedError("the file is cut short: it does not end with a trailer")
    trailer = Cursor(data[-TRAILER_SIZE:], "header and trailer")
    checked = data[:HEADER_SIZE] + trailer.take(52)
    trailer.require(crc32c.crc32c(checked) == trailer.u32(), "checksum mismatch")


def _read_sections(directory: Cursor, body: bytes) -> dict[tuple[int, int], bytes]:
    sections: dict[tuple[int, int], bytes] = {}
    previous = (-1, -1)
    while directory.remaining():
        key = directory.u32(), directory.u16()
        flags, offset, size = directory.u16(), directory.u64(), directory.u64()
        directory.require(key > previous, "entries do not ascend")
        directory.require(offset >= HEADER_SIZE and offset % ALIGNMENT == 0, f"a section is at offset {offset}")
        if flags & REQUIRED and key[1] not in KNOWN_KINDS:
            raise UnsupportedError(f"the file has a required section of kind {key[1]}, which this reader does not know")
        sections[key] = _checked(Cursor(body, section_name(*key), offset), size)
        previous = key
    return sections


def _checked(cursor: Cursor, size: int) -> bytes:
    data = cursor.take(size)
    for chunk in range(ceil_div(size, CHUNK_SIZE)):
        checksum = crc32c.crc32c(data[chunk * CHUNK_SIZE : (chunk + 1) * CHUNK_SIZE])
        cursor.require(checksum == cursor.u32(), f"checksum mismatch in chunk {chunk}")
    return data
