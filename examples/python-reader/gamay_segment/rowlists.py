"""Row lists, plain and roaring."""

from itertools import pairwise

from .cursor import Cursor

ROARING_FLAG = 1 << 31
COOKIE_WITHOUT_RUNS = 12346
COOKIE_WITH_RUNS = 12347
LARGEST_ARRAY = 4096
CONTAINER_SPAN = 65536


def read_row_lists(cursor: Cursor, lists: int, rows: int) -> list[list[int]]:
    """Reads a structure that must have `lists` lists, in a segment of `rows` rows."""
    count, width = cursor.u32(), cursor.u32()
    cursor.require(count == lists, f"there are {count} lists, not {lists}")
    cursor.require(width <= 32, f"offsets have a width of {width}")
    offsets = cursor.packed(count + 1, width)
    cursor.require(offsets[0] == 0, "the first offset is not 0")
    cursor.align(4)
    return [_read_list(Cursor(cursor.take(4 * (end - start)), cursor.name), rows) for start, end in pairwise(offsets)]


def _read_list(cursor: Cursor, rows: int) -> list[int]:
    if cursor.data and cursor.at(0).u32() & ROARING_FLAG:
        count = cursor.u32() - ROARING_FLAG
        cursor.require(count <= rows, f"a list has {count} of {rows} rows")
        found = _read_roaring(cursor, count)
    else:
        found = list(cursor.packed(len(cursor.data) // 4, 32))
    cursor.require(all(a < b for a, b in pairwise([*found, rows])), f"a list's rows do not ascend below {rows}")
    return found


def _read_roaring(cursor: Cursor, count: int) -> list[int]:
    cookie = cursor.u32()
    with_runs = cookie & 0xFFFF == COOKIE_WITH_RUNS
    cursor.require(with_runs or cookie == COOKIE_WITHOUT_RUNS, f"a bitmap has the cookie {cookie}")
    containers = (cookie >> 16) + 1 if with_runs else cursor.u32()
    holds_runs = cursor.packed(containers, 1 if with_runs else 0)
    headers = [(cursor.u16(), cursor.u16() + 1) for _ in range(containers)]
    cursor.require(sum(size for _, size in headers) == count, f"a bitmap does not have the {count} rows stated")
    if not with_runs or containers >= 4:
        cursor.take(4 * containers)  # Offsets are only for skipping: the containers follow one another.
    return [
        key * CONTAINER_SPAN + low
        for (key, size), runs in zip(headers, holds_runs, strict=True)
        for low in _read_container(cursor, size, runs == 1)
    ]


def _read_container(cursor: Cursor, size: int, runs: bool) -> list[int]:
    if runs:
        spans = [(cursor.u16(), cursor.u16() + 1) for _ in range(cursor.u16())]
        cursor.require(sum(length for _, length in spans) == size, "runs do not add up to their container's size")
        cursor.require(all(first + length <= CONTAINER_SPAN for first, length in spans), "a run leaves its container")
        return [low for first, length in spans for low in range(first, first + length)]
    if size <= LARGEST_ARRAY:
        return list(cursor.packed(size, 16))
    lows = [low for low, bit in enumerate(cursor.packed(CONTAINER_SPAN, 1)) if bit]
    cursor.require(len(lows) == size, "bits do not add up to their container's size")
    return lows
