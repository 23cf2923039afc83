"""The bloom section."""

import xxhash

from .cursor import Cursor, ceil_div
from .values import Type, Value, hashed_bytes

ZONE_ROWS = 65536
MASK = 2**64 - 1


class Bloom:
    def __init__(self, cursor: Cursor, of: Type, rows: int) -> None:
        self._type = of
        self.zones, self._probes, self._slots = cursor.u32(), cursor.u32(), cursor.u64()
        cursor.require(self.zones in (1, ceil_div(rows, ZONE_ROWS)), f"{self.zones} zones cannot cover {rows} rows")
        cursor.require(1 <= self._probes <= 32 and self._slots > 0, f"{self._probes} probes of {self._slots} slots")
        self._bits = cursor.packed(self.zones * self._slots, 1)

    def zones_for(self, value: Value) -> list[int]:
        """Returns the zones that may hold the value."""
        h = xxhash.xxh64_intdigest(hashed_bytes(self._type.stored_of(value)))
        stride = (h << 32 | h >> 32) & MASK | 1
        slots = [((h + p * stride) & MASK) * self._slots >> 64 for p in range(self._probes)]
        return [zone for zone in range(self.zones) if all(self._bits[slot * self.zones + zone] for slot in slots)]

    def may_hold(self, value: Value) -> bool:
        return bool(self.zones_for(value))
