"""Runs one command from the command line: opens its sources, and delivers its report."""

import sys
from contextlib import ExitStack

from bayescli import analysis, progress
from bayescli.options.common import Command
from bayescli.outputs.delivery import Delivery
from bayescli.outputs.progress_bar import ProgressBars


def run(options: Command) -> int:
    """Run one command, and return its exit code."""
    delivery = Delivery(options)
    with ExitStack() as stack:
        if not options.quiet and sys.stderr.isatty():
            stack.callback(progress.display.reset, progress.display.set(ProgressBars()))
        sources = analysis.sources_of(options, stack, delivery.guard.reading)
        return delivery.deliver(analysis.run(options, sources), sources)
