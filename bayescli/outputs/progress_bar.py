"""Progress bars on standard error, for work that lasts long enough to want one."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayescli.outputs.cells import one_line
from bayescli.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_DELAY_S = 0.5


@dataclass(eq=False)
class _Work:
    description: str
    total: float | None
    started: float
    done: float = 0.0
    bar: TaskID | None = None


class ProgressBars:
    """A bar for each piece of work under way, such as the sampling of one group among many."""

    def __init__(self) -> None:
        self._under_way: list[_Work] = []
        self._screen: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[Advance]:
        """Show a bar once the work has taken a moment, and remove it at the end."""
        work = _Work(description, total, time.monotonic())

        def advance(amount: float) -> None:
            work.done += amount
            self._draw()

        self._under_way.append(work)
        try:
            yield advance
        finally:
            self._under_way.remove(work)
            if self._screen and work.bar is not None:
                self._screen.remove_task(work.bar)
            if self._screen and not self._under_way:
                self._screen.stop()
                self._screen = None

    def _draw(self) -> None:
        for work in self._under_way:
            if time.monotonic() - work.started > _DELAY_S:
                screen = self._screen or self._start()
                if work.bar is None:
                    work.bar = screen.add_task(one_line(work.description), total=work.total)
                screen.update(work.bar, completed=work.done)

    def _start(self) -> Progress:
        from rich.console import Console
        from rich.progress import Progress, TextColumn

        description = TextColumn("{task.description}", markup=False)
        columns = description, *Progress.get_default_columns()[1:]
        console = Console(stderr=True)
        self._screen = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self._screen.start()
        return self._screen
