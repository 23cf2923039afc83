"""Partition functions, and the text of a value that they take."""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import mmh3

from .values import Type, Value, to_single

MASK = 2**32 - 1
LOW_31_BITS = 2**31 - 1


@dataclass(frozen=True)
class Partitioning:
    type: Type
    function: str
    count: int
    seen: list[int]

    def partition_of(self, value: Value) -> int | None:
        """Returns None if the function is not known."""
        function = FUNCTIONS.get(self.function.lower())
        return None if function is None else function(text_of(self.type, value)) % self.count


def text_of(of: Type, value: Value) -> bytes:
    match of.value_of(of.stored_of(value)):
        case float(number):
            text = _float_text(number, single=of is Type.FLOAT)
        case bytes(data):
            text = data.hex()
        case Decimal() as decimal:
            text = f"{decimal:f}"
        case other:
            text = str(other)
    return text.encode(errors="surrogateescape")


def _float_text(number: float, single: bool) -> str:
    if not math.isfinite(number):
        return str(Decimal(number))
    if single:
        candidates = (f"{number:.{digits}g}" for digits in range(1, 10))
        shortest = Decimal(next(text for text in candidates if to_single(float(text)) == number))
    else:
        shortest = Decimal(repr(number))
    exponent = 0 if number == 0 or -3 <= shortest.adjusted() < 7 else shortest.adjusted()
    whole, _, fraction = f"{shortest.scaleb(-exponent).normalize():f}".partition(".")
    return f"{whole}.{fraction or 0}" + (f"E{exponent}" if exponent else "")


def _murmur2(text: bytes) -> int:
    multiplier = 0x5BD1E995
    whole = len(text) - len(text) % 4
    h = 0x9747B28C ^ len(text)
    for (word,) in struct.iter_unpack("<I", text[:whole]):
        k = word * multiplier & MASK
        h = (h * multiplier ^ (k ^ k >> 24) * multiplier) & MASK
    if whole < len(text):
        h = (h ^ int.from_bytes(text[whole:], "little")) * multiplier & MASK
    h = (h ^ h >> 13) * multiplier & MASK
    return (h ^ h >> 15) & LOW_31_BITS


def _murmur3(text: bytes) -> int:
    return mmh3.hash(text) & LOW_31_BITS


def _hash_code(text: bytes) -> int:
    # errors="replace" would give one U+FFFD for a whole broken sequence, not one for each byte.
    decoded = re.sub("[\udc80-\udcff]", "\ufffd", text.decode(errors="surrogateescape"))
    h = 0
    for (unit,) in struct.iter_unpack("<H", decoded.encode("utf-16-le")):
        h = (31 * h + unit) & MASK
    return min(h, 2**32 - h) & LOW_31_BITS


def _modulo(text: bytes) -> int:
    parts = re.fullmatch(rb"([+-]?)0*([0-9]{1,19})", text)
    number = int(parts[1] + parts[2]) if parts else 0
    return number if -(2**63) <= number < 2**63 else 0


FUNCTIONS: dict[str, Callable[[bytes], int]] = {
    "murmur": _murmur2,
    "murmur2": _murmur2,
    "murmur3": _murmur3,
    "hashcode": _hash_code,
    "modulo": _modulo,
}
