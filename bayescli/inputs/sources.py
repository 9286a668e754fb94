"""Everything that one call reads: its table, further tables and text files."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from bayescli.errors import UsageError
from bayescli.phrases import file_name

if TYPE_CHECKING:
    from bayescli.inputs.tables import Table

MAIN_TABLE = "the table"


@dataclass
class Sources:
    """Opens each source once and on demand, so standard input is untouched unless it is needed."""

    stack: ExitStack
    file: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # the fields of ReadSettings
    notes: list[str] = field(default_factory=list)
    group: Table | None = None
    on_read: Callable[[str, str], None] = lambda path, flag: None  # told of every file, first
    may_read_stdin: bool = True  # False in a call from Python
    # Frames, dicts of columns and texts, by names that stand in place of paths.
    held: Mapping[str, object] = field(default_factory=dict)
    table_was_used: bool = False  # whether the command asked for its table
    _tables: dict[tuple[str, str], Table] = field(default_factory=dict)
    _texts: dict[tuple[str, str], str] = field(default_factory=dict)
    _bytes: dict[str, io.BytesIO] = field(default_factory=dict)
    _stdin_claims: list[str] = field(default_factory=list)

    @property
    def has_table(self) -> bool:
        """Whether the user pointed at a table without naming a column: by FILE, `-` or `--by`."""
        return self.file is not None or self.group is not None

    @property
    def any_table_was_read(self) -> bool:
        """Whether the command's table or a further one was opened."""
        return bool(self._tables)

    def table(self) -> Table:
        """The command's table: FILE, standard input, or one group of either."""
        self.table_was_used = True
        return self.group or self.whole_table()

    def whole_table(self) -> Table:
        """The command's table with all its rows, also under `--by`."""
        return self.other_table(self.file or "-", MAIN_TABLE)

    def other_table(self, path: str, flag: str) -> Table:
        """A further table. `flag` is the option that named it, or else says what data it holds.

        Data, such as an arm's file, are read like the main table, and an option's table is not.
        """
        if (path, flag) not in self._tables:
            if path not in self.held:
                self._claim(path, flag)
            from bayescli.inputs.tables import ReadSettings, open_table

            settings = ReadSettings(**self.settings)
            if flag.startswith("--"):
                settings = settings.for_further_table()
            opened = open_table(self.held.get(path, path), settings, self.notes)
            self._tables[path, flag] = self.stack.enter_context(opened)
        return self._tables[path, flag]

    def text(self, path: str, flag: str) -> str:
        """The whole of a UTF-8 text file, gzipped or not, or of standard input for `-`."""
        if path in self.held:
            if not isinstance(text := self.held[path], str):
                raise UsageError(f"{flag} needs a path or a text, not a table.")
            return text
        if (path, flag) not in self._texts:
            import gzip
            import zlib

            self._claim(path, flag)
            try:
                data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
                self._bytes[path] = io.BytesIO(data)
                if data.startswith(b"\x1f\x8b"):
                    data = gzip.decompress(data)
                self._texts[path, flag] = data.decode("utf-8-sig")
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                message = f"{flag}: {path} is not a whole gzip file ({error}). Copy it again."
                raise UsageError(message) from error
            except OSError as error:
                message = f"{flag}: cannot read {path}: {error.strerror}. Check the path."
                raise UsageError(message) from error
            except UnicodeDecodeError as error:
                raise UsageError(f"{flag}: {path} is not UTF-8 text. Save it as UTF-8.") from error
        return self._texts[path, flag]

    def checksums(self) -> dict[str, str]:
        """The SHA-256 of every file or stream that was read, by its name in messages."""
        import hashlib

        tables = {path: table.data for (path, _), table in self._tables.items() if table.data}
        digests = {}
        for path, data in (tables | self._bytes).items():
            data.seek(0)
            digests[file_name(path)] = hashlib.file_digest(cast(Any, data), "sha256").hexdigest()
        return digests

    def for_group(self, group: Table) -> Sources:
        """The same sources, with one group of `--by` as the table."""
        return replace(self, group=group, notes=group.notes, table_was_used=False)

    def _claim(self, path: str, flag: str) -> None:
        self.on_read(path, flag)
        if path not in ("-", "/dev/stdin"):
            return
        if not self.may_read_stdin:
            raise UsageError(f"Nothing is given for {flag}. Pass data: a path, a frame or a dict.")
        if self._stdin_claims:
            raise UsageError(
                f"Both {self._stdin_claims[0]} and {flag} would come from standard input. "
                "Give one of them as a file."
            )
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError(
                f"Nothing is piped in for {flag}: standard input is a terminal, or closed. "
                "Name a file, or pipe one in."
            )
        self._stdin_claims.append(flag)
