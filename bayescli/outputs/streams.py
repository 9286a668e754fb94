"""Standard output and standard error."""

import shutil
import sys
import textwrap
from collections.abc import Iterable
from contextlib import suppress

from bayescli.outputs.cells import one_line, without_controls
from bayescli.outputs.files import write_files, writing_to


def show(pieces: Iterable[str]) -> None:
    """Print text for a person, in the encoding of their locale."""
    with writing_to("standard output"):
        for piece in pieces:
            sys.stdout.buffer.write(piece.encode(sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()


def emit(pieces: Iterable[str]) -> None:
    """Print data: UTF-8 and unchanged for a program, but harmless on a terminal."""
    if sys.stdout.isatty():
        show(map(without_controls, pieces))
    else:
        write_files({"-": pieces})


def show_on_stderr(text: str) -> None:
    """Print to standard error. There is nowhere to report it if that fails."""
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()


def tell(kind: str, message: str) -> None:
    """Print a note or an error: wrapped for a terminal, and one line for a log."""
    line = one_line(f"{kind}: {message}")
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        line = textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False)
    show_on_stderr(line + "\n")
