"""Text sequences."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from .compression import Codec, decompress
from .cursor import Cursor
from .numbers import PAYLOAD_ALIGNMENT, block_counts

ESCAPE = 255


class Layout(IntEnum):
    PLAIN = 0
    FIXED = 1
    PATTERN = 2
    SYMBOLS = 3


@dataclass(frozen=True)
class TextBlock:
    count: int
    payload: Cursor
    length: int
    layout: Layout
    width: int
    codec: Codec

    def texts(self, symbols: list[bytes]) -> list[bytes]:
        cursor = self.payload.at(0) if self.codec is Codec.NONE else decompress(self.codec, self.payload, self.length)
        match self.layout:
            case Layout.PLAIN:
                return self._plain(cursor)
            case Layout.FIXED:
                cursor.require(self.length > 0, "fixed texts have a length of 0")
                return [cursor.take(self.length) for _ in range(self.count)]
            case Layout.PATTERN:
                return self._pattern(cursor)
            case Layout.SYMBOLS:
                return [_spell(Cursor(codes, cursor.name), symbols) for codes in self._plain(cursor)]

    def _plain(self, cursor: Cursor) -> list[bytes]:
        cursor.require(self.width <= 32, f"offsets have a width of {self.width}")
        offsets = cursor.packed(self.count + 1, self.width)
        cursor.require(offsets[0] == 0, "the first offset is not 0")
        return [cursor.take(end - start) for start, end in pairwise(offsets)]

    def _pattern(self, cursor: Cursor) -> list[bytes]:
        cursor.require(self.length <= 255, f"a template has {self.length} bytes")
        alphabet, text, places = cursor.take(16), bytearray(cursor.take(self.length)), cursor.take(self.width)
        cursor.require(all(a < b for a, b in pairwise([*places, self.length])), "places do not ascend within the template")
        cursor.align(8)
        texts = []
        for _ in range(self.count):
            for place, digit in zip(places, cursor.packed(self.width, 4), strict=True):
                text[place] = alphabet[digit]
            texts.append(bytes(text))
        return texts


def _spell(codes: Cursor, symbols: list[bytes]) -> bytes:
    text = bytearray()
    while codes.remaining():
        code = codes.u8()
        codes.require(code < len(symbols) or code == ESCAPE, f"there is no symbol {code}")
        text += codes.take(1) if code == ESCAPE else symbols[code]
    return bytes(text)


def read_texts(cursor: Cursor) -> list[bytes]:
    count, symbol_count = cursor.u32(), cursor.u32()
    blocks = [_read_block(cursor, n) for n in block_counts(count)]
    symbols = _read_symbols(cursor, symbol_count)
    return [text for block in blocks for text in block.texts(symbols)]


def _read_block(cursor: Cursor, count: int) -> TextBlock:
    offset, size, length = cursor.u32(), cursor.u32(), cursor.u32()
    layout, width, codec, _ = cursor.take(4)
    cursor.require(layout <= Layout.SYMBOLS, f"unknown layout {layout}")
    cursor.require(codec <= (Codec.SNAPPY if layout == Layout.PLAIN else Codec.NONE), f"codec {codec} on layout {layout}")
    payload = Cursor(cursor.at(PAYLOAD_ALIGNMENT * offset).take(size) if size else b"", cursor.name)
    return TextBlock(count, payload, length, Layout(layout), width, Codec(codec))


def _read_symbols(cursor: Cursor, count: int) -> list[bytes]:
    cursor.require(count <= ESCAPE, f"there are {count} symbols")
    padded = [cursor.take(8) for _ in range(count)]
    lengths = cursor.take(count)
    cursor.require(all(1 <= length <= 8 for length in lengths), "a symbol's length is not from 1 to 8")
    return [symbol[:length] for symbol, length in zip(padded, lengths, strict=True)]
