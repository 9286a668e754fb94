"""Quick checks on the bytes of a block: is every line plainly one row of data?"""

import re

import numpy as np

# Blanks that do not simply stand between two fields.
_GAPS = (b"  ", b"\t", b"\n ", b" \n", b" \r")
_COMMENT = rb'"?#(?:[\s#=,;"-]|$)'


def regular_lines(data: bytes, separator: bytes, width: int) -> int:
    """The number of lines if each has `width` well-quoted fields, else 0. All lines have ends."""
    if separator == b" " and (data.startswith(b" ") or any(gap in data for gap in _GAPS)):
        return 0
    skeleton = data.translate(None, bytes(set(range(256)) - set(separator + b'"\r\n')))
    if b'"' in skeleton:
        if not _quotes_are_at_edges(data, separator):
            return 0
        skeleton = re.sub(rb'"[^"\r\n]*"', b"", skeleton.replace(b'""', b""))
    line = separator * (width - 1) + (b"\r\n" if data.endswith(b"\r\n") else b"\n")
    count = len(skeleton) // len(line)
    return count if skeleton == line * count else 0


def _quotes_are_at_edges(data: bytes, separator: bytes) -> bool:
    """Whether quotes only open and close fields, or stand doubled inside them."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    neighbours = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    return not neighbours.tobytes().translate(None, separator + b'"\r\n')


def has_blank_row(data: bytes, separator: bytes) -> bool:
    """Whether a line holds nothing but separators, spaces and quotes."""
    blank = rb'[ \t\r"%s]*\n' % re.escape(separator)
    return bool(re.match(blank, data) or re.search(b"\n" + blank, data))


def may_hold(data: bytes, header: list[str] | None, separator: bytes) -> bool:
    """False if the header is surely not repeated in the block."""
    if header is None:
        return False
    heading = max(header, key=len).encode().partition(b'"')[0]
    # Looking for single bytes is many times quicker, and rules out most blocks of numbers.
    if not all(byte in data for byte in set(heading)):
        return False
    return bool(re.search(re.escape(heading) + rb'["\r\n%s]' % re.escape(separator), data))


def first_comment(data: bytes) -> int:
    """Where the first line that may be a comment starts, or -1."""
    if b"#" not in data:
        return -1
    if re.match(_COMMENT, data):
        return 0
    found = re.search(b"\n" + _COMMENT, data)
    return found.start() + 1 if found else -1
