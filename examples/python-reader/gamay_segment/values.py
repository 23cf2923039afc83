"""Types, and the way between a value and what is stored for it: a number's code or a text's bytes."""

import math
import struct
from decimal import Decimal
from enum import IntEnum

from .cursor import Cursor
from .errors import DamagedError

Value = int | float | str | bytes | Decimal
Stored = int | bytes

NAN_CODE = 0x7FF8_0000_0000_0000
INFINITY_CODE = 0x7FF0_0000_0000_0000
EXPONENT_BIAS = 32768
NEGATIVE, ZERO, POSITIVE = b"\x01", b"\x02", b"\x03"


class Type(IntEnum):
    INT = 1
    LONG = 2
    FLOAT = 3
    DOUBLE = 4
    BOOLEAN = 5
    TIMESTAMP = 6
    STRING = 7
    JSON = 8
    BYTES = 9
    BIG_DECIMAL = 10
    DATE = 11
    TIMESTAMP_MICROS = 12
    DECIMAL = 13

    @property
    def is_float(self) -> bool:
        return self in (Type.FLOAT, Type.DOUBLE)

    @property
    def is_text(self) -> bool:
        return Type.STRING <= self <= Type.BIG_DECIMAL

    def value_of(self, stored: Stored) -> Value:
        if isinstance(stored, int):
            return float_of(stored) if self.is_float else stored
        if self is Type.BIG_DECIMAL:
            return _decimal_of(stored)
        return stored if self is Type.BYTES else stored.decode(errors="surrogateescape")

    def stored_of(self, value: Value) -> Stored:
        match value:
            case int() | float() if self.is_float:
                return code_of(to_single(value) if self is Type.FLOAT else value)
            case int() if not self.is_text:
                return value
            case str() if self in (Type.STRING, Type.JSON):
                return value.encode(errors="surrogateescape")
            case bytes() if self is Type.BYTES:
                return value
            case Decimal() if self is Type.BIG_DECIMAL:
                return _decimal_bytes(value)
        raise TypeError(f"{value!r} is not a value of type {self.name}")


def read_type(cursor: Cursor) -> Type:
    number = cursor.u8()
    cursor.require(Type.INT <= number <= Type.DECIMAL, f"unknown type {number}")
    return Type(number)


def read_optional(cursor: Cursor, of: Type) -> Value | None:
    if not cursor.flag():
        return None
    return of.value_of(cursor.string() if of.is_text else cursor.i64())


def hashed_bytes(stored: Stored) -> bytes:
    """Returns what bloom filters and sketches hash."""
    return stored if isinstance(stored, bytes) else stored.to_bytes(8, "little", signed=True)


def code_of(number: float) -> int:
    if math.isnan(number):
        return NAN_CODE
    magnitude = int.from_bytes(struct.pack("<d", abs(number)), "little")
    return -magnitude if number < 0 else magnitude


def float_of(code: int) -> float:
    magnitude: float = struct.unpack("<d", abs(code).to_bytes(8, "little"))[0]
    return -magnitude if code < 0 else magnitude


def to_single(number: float) -> float:
    """Rounds to the nearest binary32."""
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def _inverted(data: bytes) -> bytes:
    return bytes(byte ^ 0xFF for byte in data)


def _decimal_of(stored: bytes) -> Decimal:
    if stored == ZERO:
        return Decimal(0)
    negative = stored.startswith(NEGATIVE) and stored.endswith(b"\xff")
    body = _inverted(stored[1:-1]) if negative else stored[1:]
    if not (negative or stored.startswith(POSITIVE)) or not body[2:].isdigit():
        raise DamagedError(f"{stored.hex()} is not a BIG_DECIMAL")
    exponent = int.from_bytes(body[:2], "big") - EXPONENT_BIAS
    return Decimal(f"{'-' if negative else ''}0.{body[2:].decode()}e{exponent}")


def _decimal_bytes(number: Decimal) -> bytes:
    if not number:
        return ZERO
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    body = (number.adjusted() + 1 + EXPONENT_BIAS).to_bytes(2, "big") + digits.encode()
    return NEGATIVE + _inverted(body) + b"\xff" if number < 0 else POSITIVE + body
