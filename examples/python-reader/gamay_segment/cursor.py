"""Bounded reads of the primitives in "Conventions"."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from .errors import DamagedError


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


@dataclass(frozen=True)
class Packed:
    """`count` unsigned values of `width` bits."""

    data: bytes
    count: int
    width: int

    def __getitem__(self, i: int) -> int:
        if not 0 <= i < self.count:
            raise IndexError(i)
        byte, bit = divmod(i * self.width, 8)
        return int.from_bytes(self.data[byte : byte + 9], "little") >> bit & (1 << self.width) - 1

    def __iter__(self) -> Iterator[int]:
        return (self[i] for i in range(self.count))


class Cursor:
    """Reads fields one after another. Its errors begin with `name`, which says where in the file the bytes are."""

    def __init__(self, data: bytes, name: str, position: int = 0) -> None:
        self.data = data
        self.name = name
        self.position = position

    def damaged(self, problem: str) -> DamagedError:
        return DamagedError(f"{self.name}: {problem}")

    def require(self, condition: bool, problem: str) -> None:
        if not condition:
            raise self.damaged(problem)

    def at(self, position: int) -> "Cursor":
        """Returns another cursor over the same bytes."""
        return Cursor(self.data, self.name, position)

    def remaining(self) -> int:
        return len(self.data) - self.position

    def align(self, multiple: int) -> None:
        self.take(-self.position % multiple)

    def take(self, size: int) -> bytes:
        if not 0 <= size <= self.remaining():
            raise self.damaged(f"{size} bytes at position {self.position} do not fit in {len(self.data)}")
        self.position += size
        return self.data[self.position - size : self.position]

    def rest(self) -> bytes:
        return self.take(self.remaining())

    def u8(self) -> int:
        return self.take(1)[0]

    def u16(self) -> int:
        return int.from_bytes(self.take(2), "little")

    def u32(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def u64(self) -> int:
        return int.from_bytes(self.take(8), "little")

    def i64(self) -> int:
        return int.from_bytes(self.take(8), "little", signed=True)

    def f64(self) -> float:
        return float(struct.unpack("<d", self.take(8))[0])

    def flag(self) -> bool:
        value = self.u8()
        self.require(value <= 1, f"a bool is {value}")
        return value == 1

    def string(self) -> bytes:
        return self.take(self.u32())

    def text(self) -> str:
        return self.string().decode(errors="surrogateescape")

    def packed(self, count: int, width: int) -> Packed:
        return Packed(self.take(ceil_div(count * width, 8)), count, width)

    def uvarint(self) -> int:
        value = 0
        for shift in range(0, 64, 7):
            byte = self.u8()
            value |= (byte & 0x7F) << shift
            if byte < 0x80 and value < 1 << 64:
                return value
        raise self.damaged("a varint does not fit 64 bits")

    def varint(self) -> int:
        value = self.uvarint()
        return ~(value >> 1) if value & 1 else value >> 1
