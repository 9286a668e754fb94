"""Keeps a call from writing over what it reads, or two of its outputs into one file."""

import os
import stat
import sys
from dataclasses import dataclass
from typing import TextIO

from bayescli.errors import UsageError
from bayescli.outputs.files import is_stream

STANDARD_OUTPUT = "standard output"

Identity = tuple[int, int] | str


def _identity(path: str, standard: TextIO | None) -> Identity | None:
    """What all the names of one file share. None for a pipe or a device, where nothing is lost."""
    try:
        status = os.fstat(standard.fileno()) if path == "-" and standard else os.stat(path)
    except OSError:
        return None if path == "-" else os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@dataclass(frozen=True)
class _Output:
    path: str
    flag: str

    def __str__(self) -> str:
        return self.flag if self.flag == STANDARD_OUTPUT else f"{self.flag} {self.path}"


class Guard:
    """Told of every file as it comes up, and refuses a clash whichever side comes first.

    `state` is the one pair of flags, an input's and an output's, that may share a file.
    """

    def __init__(self, state: tuple[str, str] | None = None) -> None:
        self._state = state
        self._inputs: dict[Identity, list[str]] = {}
        self._outputs: dict[Identity, _Output] = {}
        self.updates_state = False

    def reading(self, path: str, flag: str) -> None:
        """Note an input, which is standard input for `-`."""
        if (file := _identity(path, sys.stdin)) is not None:
            self._inputs.setdefault(file, []).append(flag)
            self._refuse_loss(file)

    def writing(self, path: str, flag: str) -> None:
        """Note an output, which is standard output for `-`."""
        if (file := _identity(path, sys.stdout)) is not None:
            output = _Output(path, flag)
            earlier = self._outputs.setdefault(file, output)
            # Streams are added to, so several of them can end in one file.
            if earlier != output and not (is_stream(earlier.path) and is_stream(path)):
                raise UsageError(f"{earlier} and {output} are one file. Give each its own.")
            self._refuse_loss(file)

    def refuse_input(self, path: str, flag: str) -> None:
        """For an output that is written after the call, and so may replace an earlier one."""
        if flags := self._inputs.get(_identity(path, sys.stdout) or ""):
            raise UsageError(f"{path} is in use as {flags[0]}. Give {flag} another file.")

    def _refuse_loss(self, file: Identity) -> None:
        if (output := self._outputs.get(file)) is None:
            return
        for flag in self._inputs.get(file, ()):
            if (flag, output.flag) != self._state:
                raise UsageError(
                    f"The file for {output} is in use as {flag}. Write to another file."
                )
            self.updates_state = True
