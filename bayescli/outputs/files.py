"""Writing files whole or not at all."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bayescli.errors import WriteError

Content = Iterable[str] | Iterable[bytes]


@contextmanager
def writing_to(name: str) -> Iterator[None]:
    """Turn a failed write into a message. A closed pipe passes through, to end silently."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = f"{error.strerror}. Check the folder, its permissions and the free space."
        if error.errno == errno.EBADF:
            cause = "it is closed. To discard it, send it to /dev/null."
        raise WriteError(f"Cannot write {name}: {cause}") from error


def _write_content(content: Content, file: BinaryIO) -> None:
    for piece in content:
        file.write(piece if isinstance(piece, bytes) else piece.encode(errors="backslashreplace"))
    file.flush()


def is_stream(path: str) -> bool:
    """Whether `path` is a device, a pipe or an open descriptor, which must not be replaced."""
    if path == "-" or re.fullmatch(r"/dev/std(out|err)|(/dev|/proc/[^/]+)/fd/\d+", path):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def _stage(content: Content, target: Path, staged: Path) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(None, "it is read-only")
    with open(staged, "xb") as file:
        with suppress(FileNotFoundError):
            shutil.copymode(target, staged)
        _write_content(content, file)
        os.fsync(file.fileno())


def write_files(contents: Mapping[str, Content]) -> None:
    """Write each beside its target, and only when all are complete move them into place."""
    moves: dict[str, tuple[Path, Path]] = {}
    try:
        for path, content in contents.items():
            with writing_to("standard output" if path == "-" else path):
                if path in ("-", "/dev/stdout"):
                    _write_content(content, sys.stdout.buffer)
                elif is_stream(path):
                    with open(path, "ab") as stream:
                        _write_content(content, stream)
                else:
                    target = Path(os.path.realpath(path))
                    moves[path] = target, target.with_name(f".bayescli-{os.urandom(8).hex()}.tmp")
                    _stage(content, *moves[path])
        for path, (target, staged) in moves.items():
            with writing_to(path):
                staged.replace(target)
    finally:
        for _, staged in moves.values():
            with suppress(OSError):
                staged.unlink()
