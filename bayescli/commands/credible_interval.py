"""`bayescli credible-interval`."""

from bayescli.commands.common.described import describe
from bayescli.commands.common.observations import wants_column
from bayescli.core.distributions import Draws
from bayescli.errors import UsageError
from bayescli.inputs.distributions import read_one_parameter
from bayescli.inputs.sources import Sources
from bayescli.options.distributions import CredibleInterval
from bayescli.phrases import counted
from bayescli.report import Report

_TITLE = "Credible interval"
_DRAWS_PER_TAIL = 5


def _from_draws(options: CredibleInterval, sources: Sources) -> Report:
    table = sources.table()
    column = table.column(options.column, "--column")
    batch = table.read(numbers=[column], weighted=True)
    origin = (
        f"Distribution: the {batch.count:,} draws themselves. Quantiles are interpolated between "
        "them, as by R's default, and the mode is that of a kernel estimate."
    )
    draws = Draws(batch.in_range(column), batch.counts)
    report = describe(draws, _TITLE, {"column": column}, origin, options)
    report.values = {"posterior": None, **report.values, "mle": None, "n": batch.count}
    if batch.count * (1 - options.level) / 2 < _DRAWS_PER_TAIL:
        report.notes.append(
            f"With {counted(batch.count, 'draw')}, the interval's ends are rough. If these are "
            "measurements and you want their mean, use `bayescli posterior normal`."
        )
    return report


def run(options: CredibleInterval, sources: Sources) -> Report:
    if wants_column(options.column, [options.distribution], sources):
        if options.distribution is not None:
            raise UsageError("Give either a distribution or --column, not both.")
        return _from_draws(options, sources)
    if options.distribution is None:
        raise UsageError("DIST is missing. Give one like 'beta(8,6)', or --column COL of draws.")
    distribution = read_one_parameter(options.distribution, "DIST", sources)
    written = str(distribution)
    origin = f"Distribution: {written}, as given."
    report = describe(distribution, _TITLE, {"distribution": written}, origin, options)
    report.values = {"posterior": written, **report.values, "mle": None}
    return report
