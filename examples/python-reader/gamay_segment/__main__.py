"""Prints a segment's rows as JSON lines."""

import argparse
import json
import math
import signal
import sys
from decimal import Decimal

from . import Segment, SegmentError
from .column import Cell


def to_json(value: Cell) -> object:
    """Spells what JSON lacks as the test vectors do."""
    match value:
        case list():
            return [to_json(element) for element in value]
        case bytes():
            return value.hex()
        case Decimal():
            return f"{value:f}"
        case float() if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"
    return value


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gamay_segment", description=__doc__)
    parser.add_argument("file", help="a segment file")
    path = parser.parse_args().file
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Stop quietly when piped into `head`.
    try:
        for row in Segment.open(path).rows():
            print(json.dumps({name: to_json(value) for name, value in row.items()}))
    except SegmentError as error:
        sys.exit(f"{path}: {error}")
    except OSError as error:
        sys.exit(f"{path}: {error.strerror}")


if __name__ == "__main__":
    main()
