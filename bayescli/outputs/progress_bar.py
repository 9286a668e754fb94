"""A progress bar on standard error, for work that lasts long enough to want one."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bayescli.progress import Advance

_PATIENCE_S = 0.5


def _start(stack: ExitStack, description: str, total: float | None) -> Advance:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from bayescli.outputs.cells import one_line

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = stack.enter_context(bar).add_task(escape(one_line(description)), total=total)
    return lambda done: bar.update(task, completed=done)


@contextmanager
def progress_bar(description: str, total: float | None) -> Iterator[Advance]:
    """Show a bar once the work has taken a moment, and remove it at the end."""
    started, done = time.monotonic(), 0.0
    show: Advance | None = None

    def advance(amount: float) -> None:
        nonlocal done, show
        done += amount
        if show is None and time.monotonic() - started > _PATIENCE_S:
            show = _start(stack, description, total)
        if show is not None:
            show(done)

    with ExitStack() as stack:
        yield advance
