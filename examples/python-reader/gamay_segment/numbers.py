"""Number sequences and number dictionaries. Both are read as codes."""

import struct
from dataclasses import dataclass
from enum import IntEnum

from .cursor import Cursor
from .values import code_of, to_single

BLOCK_SIZE = 2048
PAYLOAD_ALIGNMENT = 64


class Form(IntEnum):
    CODE = 0
    SINGLE = 1
    DECIMAL = 2
    SINGLE_DECIMAL = 3


FORM_LIMITS = {Form.CODE: 2**63 - 1, Form.SINGLE: 2**31 - 1, Form.DECIMAL: 2**51, Form.SINGLE_DECIMAL: 2**51}


@dataclass(frozen=True)
class NumberBlock:
    """A block's statistics and encoding. `min` and `max` are codes."""

    count: int
    min: int
    max: int
    sum: float
    base: int
    step: int
    payload: Cursor
    width: int
    runs: int
    form: Form
    exponent: int

    def codes(self) -> list[int]:
        integers = [self.base + v * self.step for v in self._distances()]
        highest = FORM_LIMITS[self.form]
        lowest = -(2**63) if self.form is Form.CODE else -highest
        self.payload.require(lowest <= min(integers) and max(integers) <= highest, "a number is too large for its form")
        return integers if self.form is Form.CODE else [code_of(self._float(k)) for k in integers]

    def _distances(self) -> list[int]:
        cursor = self.payload.at(self.payload.position)
        if self.runs == 0:
            return list(cursor.packed(self.count, self.width))
        ends = [cursor.u16() for _ in range(self.runs)]
        cursor.require(ends[-1] == self.count, "the last run does not end with its block")
        distances: list[int] = []
        for end, v in zip(ends, cursor.packed(self.runs, self.width), strict=True):
            cursor.require(end > len(distances), "the ends of runs do not ascend")
            distances += [v] * (end - len(distances))
        return distances

    def _float(self, k: int) -> float:
        if self.form is Form.SINGLE:
            magnitude: float = struct.unpack("<f", abs(k).to_bytes(4, "little"))[0]
            return -magnitude if k < 0 else magnitude
        quotient = float(k) / float(10**self.exponent)
        return quotient if self.form is Form.DECIMAL else to_single(quotient)


def block_counts(count: int) -> list[int]:
    """Returns how many of a sequence's `count` elements each of its blocks has."""
    return [min(BLOCK_SIZE, count - start) for start in range(0, count, BLOCK_SIZE)]


def read_blocks(cursor: Cursor, *, floats: bool) -> list[NumberBlock]:
    count, _ = cursor.u32(), cursor.u32()
    return [_read_block(cursor, n, floats) for n in block_counts(count)]


def _read_block(cursor: Cursor, count: int, floats: bool) -> NumberBlock:
    low, high, total, base, step = cursor.i64(), cursor.i64(), cursor.f64(), cursor.i64(), cursor.u64()
    payload = cursor.at(PAYLOAD_ALIGNMENT * cursor.u32())
    width, runs, form, exponent = cursor.take(4)
    cursor.require(width <= 32 or width == 64, f"a block has a width of {width}")
    cursor.require(form <= (Form.SINGLE_DECIMAL if floats else Form.CODE), f"a block has form {form}")
    cursor.require(step == 1 or (step > 1 and form == Form.CODE), f"a block has a step of {step}")
    cursor.require(exponent <= (18 if form >= Form.DECIMAL else 0), f"a block has an exponent of {exponent}")
    return NumberBlock(count, low, high, total, base, step, payload, width, runs, Form(form), exponent)


def read_numbers(cursor: Cursor, *, floats: bool = False) -> list[int]:
    return [code for block in read_blocks(cursor, floats=floats) for code in block.codes()]


def read_number_dictionary(cursor: Cursor) -> list[int]:
    count, width, base = cursor.u32(), cursor.u32(), cursor.i64()
    cursor.require(width <= 56 or width == 64, f"the width is {width}")
    cursor.require(count <= 1 << width, f"{count} entries of {width} bits cannot be distinct")
    codes = [base + distance for distance in cursor.packed(count, width)]
    cursor.require(all(code < 2**63 for code in codes), "a code does not fit 64 bits")
    return codes
