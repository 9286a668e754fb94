"""The options of `bayescli compare benchmarks`."""

from bayescli.inputs import numbers
from bayescli.options.base import argument, option
from bayescli.options.common import Checked, Command
from bayescli.options.reading import Reading


class CompareBenchmarks(Checked, Reading, Command):
    """Find which benchmarks of a suite got slower.

        bayescli compare benchmarks examples/bench-old.txt examples/bench-new.txt
        bayescli compare benchmarks examples/bench-old.txt examples/bench-new.txt \\
          --tolerance 15% --check 'n_slower == 0'

    Each file is the JSON of hyperfine or pytest-benchmark, the text of go test -bench, or a table
    of name and time with a row for each run. The intervals allow for drift, and hold for all the
    benchmarks at once. One that cannot be compared stops any --check.
    """

    old: str = argument("OLD", "The timings before the change.")
    new: str = argument("NEW", "The timings after it.")
    tolerance: float = option(
        "SHARE", "A change this small does not matter.", numbers.probability, 0.02
    )
