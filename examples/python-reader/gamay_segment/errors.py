"""The reasons for which a file is refused."""


class SegmentError(Exception):
    """The file cannot be read."""


class DamagedError(SegmentError):
    """The bytes fail a checksum or break a rule of the format."""


class UnsupportedError(SegmentError):
    """The file may be sound, but it takes a newer reader."""
