"""The data of a command, whether typed as a summary or read from a column."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bayescli.core.moments import Moments
from bayescli.inputs.distributions import stored_result
from bayescli.inputs.sources import Sources
from bayescli.options.common import BinomialData, Checked, NormalData
from bayescli.phrases import quoted
from bayescli.report import Cell, Doubt


def wants_column(column: str | None, typed: list[object], sources: Sources) -> bool:
    """Whether the data are a column: a named one, or the only one of a FILE."""
    return column is not None or (sources.has_table and all(value is None for value in typed))


def _note_other_success(prior: str, positive: str, sources: Sources) -> None:
    from bayescli.inputs.tables.two_valued import POSITIVE_FOR, outcome

    earlier = str(stored_result(prior, "--prior", sources).get("positive", positive))
    both = {outcome(earlier), outcome(positive)}
    if len(both) > 1 and not both <= set(POSITIVE_FOR.values()):
        sources.notes.append(
            f"The prior counted {quoted(earlier)} as a success, and these data count "
            f"{quoted(positive)}. If those are opposite outcomes, change --positive."
        )


class BinomialSample(NamedTuple):
    """A column also gives the flat value `positive`, and perhaps doubts."""

    successes: int
    trials: int
    values: dict[str, Cell]
    doubts: Sequence[Doubt] = ()


def binomial_counts(options: BinomialData, sources: Sources) -> BinomialSample:
    """From a column, or as typed."""
    successes, trials = options.successes, options.trials
    if not wants_column(options.column, [successes, trials], sources):
        if successes is None or trials is None:
            raise options.missing("successes", "trials", remedy="Give both, or --column COL.")
        options.forbid("positive", when="without --column")
        return BinomialSample(successes, trials, {})
    from bayescli.commands.common.doubts import autocorrelation_doubts
    from bayescli.inputs.checked_rows import CheckedRows

    options.forbid("successes", "trials", when="with --column")
    table = sources.table()
    column = table.column(options.column, "--column")
    positive = table.positive_label(column, options.positive)
    _note_other_success(getattr(options, "prior", ""), positive, sources)
    successes, trials, rows = 0, 0, CheckedRows()
    for batch in rows.watched(table.batches(binary={column: positive}, weighted=True)):
        successes += int(batch.total(batch.numbers[column]))
        trials += batch.count
    is_accepted = isinstance(options, Checked) and options.accepts("serial")
    doubts = [] if is_accepted else autocorrelation_doubts(table, rows, column, positive)
    return BinomialSample(successes, trials, {"positive": positive}, doubts)


class NormalSample(NamedTuple):
    """`sd` is None if it is not known. A column has its `doubts` worked out on request."""

    mean: float
    n: int
    sd: float | None
    doubts: Callable[[], list[Doubt]] = list


def _of_column(typed: str | None, sources: Sources) -> NormalSample:
    from bayescli.commands.common.doubts import Refit, in_formula, normal_doubts
    from bayescli.inputs.checked_rows import CheckedRows

    table = sources.table()
    column, rows, moments = table.column(typed, "--column"), CheckedRows(), Moments()
    for batch in rows.watched(table.batches(numbers=[column], weighted=True)):
        moments = moments.including(batch.in_range(column), batch.counts)
    refit = Refit.plain(f"{in_formula(column)} ~ 1")
    return NormalSample(
        moments.mean,
        moments.n,
        moments.sd if moments.n > 1 else None,
        lambda: normal_doubts(sources.table(), rows, rows.batch.numbers[column], refit),
    )


def normal_sample(options: NormalData, sources: Sources) -> NormalSample:
    """From a column, or as typed."""
    mean, n, sd = options.mean, options.n, options.sd
    if wants_column(options.column, [mean, n, sd], sources):
        options.forbid("mean", "n", "sd", when="with --column")
        return _of_column(options.column, sources)
    if mean is None or n is None:
        raise options.missing("mean", "n", remedy="Give --mean, --n and --sd, or --column COL.")
    if sd is None and options.sigma is None and n > 1:
        raise options.missing("sd", remedy="Give the sample's --sd, or the population's --sigma.")
    return NormalSample(mean, n, sd)
