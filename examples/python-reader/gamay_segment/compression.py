"""The codecs of text blocks."""

from enum import IntEnum

import cramjam

from .cursor import Cursor

MAX_RATIO = 4096


class Codec(IntEnum):
    NONE = 0
    LZ4 = 1
    ZSTANDARD = 2
    SNAPPY = 3


def decompress(codec: Codec, payload: Cursor, length: int) -> Cursor:
    """Decompresses into a buffer of the stated length, so that no payload can ask for more memory than that."""
    payload.require(length <= MAX_RATIO * len(payload.data), f"{len(payload.data)} bytes cannot decompress to {length}")
    output = bytearray(length)
    try:
        if codec is Codec.LZ4:
            written = cramjam.lz4.decompress_block_into(payload.data, output, output_len=length)
        elif codec is Codec.ZSTANDARD:
            written = cramjam.zstd.decompress_into(payload.data, output)
        else:
            written = cramjam.snappy.decompress_raw_into(payload.data, output)
    except cramjam.DecompressionError as error:
        raise payload.damaged(f"a block is not valid {codec.name}: {error}") from error
    payload.require(written == length, f"a block decompresses to {written} bytes, not {length}")
    return Cursor(bytes(output), payload.name)
