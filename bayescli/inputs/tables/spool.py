"""Any local file or stream as bytes that can be read again and again."""

import io
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from bayescli.errors import UsageError, WriteError
from bayescli.phrases import file_name, quoted
from bayescli.progress import progress

_PIECE = 1 << 20


@contextmanager
def scratch_space() -> Iterator[None]:
    """Report a failed write to a temporary file as what it is."""
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot keep a temporary copy of the table: {error.strerror or error}. "
            "Free some space, or set TMPDIR to a folder that has room."
        ) from error


def temporary(stack: ExitStack) -> IO[bytes]:
    """A file without a name, so that nothing is left however the process ends."""
    with scratch_space():
        return stack.enter_context(tempfile.TemporaryFile(buffering=0))


def append(file: IO[bytes], data: bytes) -> None:
    """Write all of `data`: an unbuffered file may take only a part at a time."""
    with scratch_space():
        rest = memoryview(data)
        while rest:
            rest = rest[file.write(rest) :]


def size_of(file: IO[bytes]) -> int:
    """The length in bytes."""
    return file.seek(0, os.SEEK_END)


def read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    """Passes may interleave, so none relies on where the last one stopped."""
    file.seek(offset)
    return file.read(size)


def _copy(stream: io.BufferedIOBase | IO[bytes], name: str, stack: ExitStack) -> IO[bytes]:
    copy = temporary(stack)
    with progress(f"Reading {name}") as advance:
        while piece := stream.read(_PIECE):
            append(copy, piece)
            advance(len(piece))
    return copy


def _is_whole_file(stream: IO[bytes]) -> bool:
    try:
        status = os.fstat(stream.fileno())
    except io.UnsupportedOperation:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size > 0 and stream.tell() == 0


def open_bytes(path: str, stack: ExitStack) -> IO[bytes]:
    """The file itself, or a temporary copy if it can be read only once."""
    name = file_name(path)
    if path == "-" and sys.stdin is None:
        raise UsageError("Standard input is closed. Name a file, or pipe a table in.")
    try:
        stream = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
        return stream if _is_whole_file(stream) else _copy(stream, name, stack)
    except OSError as error:
        remedy = "Download it first." if "://" in path else "Check the path."
        if isinstance(error, IsADirectoryError):
            remedy = "Name one file. If the folder holds a table in parts, save them as one."
        raise UsageError(f"Cannot read {name}: {error.strerror}. {remedy}") from error


def unzipped(file: IO[bytes], name: str, stack: ExitStack) -> IO[bytes]:
    """A temporary copy of what a gzip file holds."""
    import gzip

    file.seek(0)
    try:
        return _copy(gzip.GzipFile(fileobj=file, mode="rb"), name, stack)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(
            f"{name} is not a whole gzip file ({error}). Copy or compress it again."
        ) from error


def as_utf8(file: IO[bytes], encoding: str, name: str, stack: ExitStack) -> IO[bytes]:
    """A temporary copy in UTF-8."""
    copy = temporary(stack)
    file.seek(0)
    try:
        with open(file.fileno(), encoding=encoding, newline="", closefd=False) as text:
            text.seek(0)
            while piece := text.read(_PIECE):
                append(copy, piece.encode())
    except LookupError as error:
        raise UsageError(
            f"--encoding {quoted(encoding)} is not a text encoding. "
            "Common ones are cp1252, latin-1 and utf-16."
        ) from error
    except UnicodeError as error:
        raise UsageError(
            f"{name} is not {encoding} text. Give --encoding the name that it was saved with."
        ) from error
    return copy
