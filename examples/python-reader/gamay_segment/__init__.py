"""A reader of Gamay segment files, written from FORMAT.md alone."""

from .errors import DamagedError, SegmentError, UnsupportedError
from .segment import Segment

__all__ = ["DamagedError", "Segment", "SegmentError", "UnsupportedError"]
