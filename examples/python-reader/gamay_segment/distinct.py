"""The sketch of a distinct count: HyperLogLog, held as coupons while they are few."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from .cursor import Cursor
from .errors import UnsupportedError

COUPONS, REGISTERS = 1, 2


@dataclass(frozen=True)
class DistinctSketch:
    """Once `dense`, the sketch has one coupon for each register that is not 0: its number × 64 + its rank."""

    precision: int
    coupons: frozenset[int]
    dense: bool

    @classmethod
    def of_coupons(cls, precision: int, coupons: Iterable[int], *, dense: bool = False) -> "DistinctSketch":
        distinct, m = frozenset(coupons), 1 << precision
        if not dense and len(distinct) <= min(max(m // 4, 128), 4096):
            return cls(precision, distinct, False)
        ranks: dict[int, int] = {}
        for coupon in distinct:
            register = coupon // 64 % m
            ranks[register] = max(ranks.get(register, 0), coupon % 64)
        return cls(precision, frozenset(register * 64 + rank for register, rank in ranks.items()), True)

    @classmethod
    def parse(cls, data: bytes) -> "DistinctSketch":
        cursor = Cursor(data, "distinct-count sketch")
        if (layout := cursor.u8()) not in (COUPONS, REGISTERS):
            raise UnsupportedError(f"a distinct-count sketch has layout {layout}, which this reader does not know")
        precision = cursor.u8()
        cursor.require(4 <= precision <= 18, f"the precision is {precision}")
        if layout == COUPONS:
            coupons = list(cursor.packed(cursor.remaining() // 4, 32))
        else:
            coupons = [register * 64 + rank for register, rank in enumerate(cursor.take(1 << precision)) if rank]
            cursor.require(len(coupons) > 0, "every register is 0")
        cursor.require(cursor.remaining() == 0, "bytes are left over")
        return cls(precision, frozenset(coupons), layout == REGISTERS)

    def to_bytes(self) -> bytes:
        if not self.dense:
            return bytes([COUPONS, self.precision]) + b"".join(coupon.to_bytes(4, "little") for coupon in sorted(self.coupons))
        registers = bytearray(1 << self.precision)
        for coupon in self.coupons:
            registers[coupon // 64] = coupon % 64
        return bytes([REGISTERS, self.precision]) + registers

    def merge(self, other: "DistinctSketch") -> "DistinctSketch":
        precision = min(self.precision, other.precision)
        return self.of_coupons(precision, self.coupons | other.coupons, dense=self.dense or other.dense)

    def estimate(self) -> int:
        if not self.dense:
            return len(self.coupons)
        m = 1 << self.precision
        empty = 1 - len(self.coupons) / m
        sigma = empty + math.fsum(math.pow(empty, 2**k) * 2 ** (k - 1) for k in range(1, 64))
        total = math.fsum(2.0 ** -(coupon % 64) for coupon in self.coupons)
        return round(m * m / (2 * math.log(2) * (1 + 1.079 / m) * (total + m * sigma)))
