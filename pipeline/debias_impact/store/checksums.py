"""The checksum by which damage shows in a study's plan.json and Parquet files, from format 2 on.

It is the CRC-32 of all the file's other bytes, so it covers fields that are added later, and a
Parquet file's footer and page headers, which Parquet's own checksums leave out.
"""

import zlib

from debias_impact.store.plan import UNCHECKED_FORMAT

_MARK = b"crc32:"
_DIGITS = 8
BLANK_CHECKSUM = _MARK.decode() + "0" * _DIGITS


def fill_checksum(content: bytearray) -> None:
    """Replaces the last `BLANK_CHECKSUM` in a file's bytes by their checksum."""
    place, digits = _compute_checksum(content)
    content[place] = digits


def verify_checksum(content: bytes, version: int) -> None:
    """Raises ValueError unless a file of this format has the bytes that were written."""
    if version == UNCHECKED_FORMAT:  # the oldest format, which had no checksums
        return
    place, digits = _compute_checksum(content)
    if content[place] != digits:
        raise ValueError("its checksum is wrong")


def _compute_checksum(content: bytes | bytearray) -> tuple[slice, bytes]:
    """Where the checksum's digits stand, and what they should be."""
    if (mark := content.rfind(_MARK)) < 0:
        raise ValueError("it has no checksum")
    place = slice(mark + len(_MARK), mark + len(_MARK) + _DIGITS)
    view = memoryview(content)
    return place, b"%08x" % zlib.crc32(view[place.stop :], zlib.crc32(view[: place.start]))
