"""`--predictive-check`: whether data drawn from the fit look like the real data."""

from collections.abc import Callable, Iterator, Mapping

from bayescli.commands.common import replicates as words
from bayescli.commands.common.models.checking import checked_model
from bayescli.commands.common.models.doubts import remedy_for_replicates, shape_doubt
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.scales import scores_of
from bayescli.core.arrays import Array
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.models.replicates import (
    ReplicatedStatistic,
    Replicates,
    censoring_times,
    misfits,
    replicated_rows,
)
from bayescli.core.survival import SurvivalCurve
from bayescli.figures import Figure
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.rows import pieces
from bayescli.inputs.tables.batch import Batch
from bayescli.options.models import FitCommand
from bayescli.phrases import counted, listed, number, percent
from bayescli.progress import progress
from bayescli.report import Doubt, Report

_OF_THE_DISTRIBUTION = ("dispersion", "heterogeneity", "zeros", "shape")


def _ends(fitted: Fitted) -> Callable[..., Array] | None:
    if fitted.frame.event is None or fitted.prior_only:
        return None
    rows = fitted.frame.training(fitted.all_rows())[1]
    watched = SurvivalCurve(rows.y, rows.censored, rows.counts, rows.entry)
    return censoring_times(watched.times, watched.shares) if watched.events else None


def _observations(fitted: Fitted) -> tuple[int, Iterator[Batch]]:
    """How many are replicated, and their rows."""
    frame = fitted.frame
    if fitted.table.weight is None:
        return fitted.n, frame.pieces(fitted.table)
    counted_rows = fitted.all_rows()
    batch = counted_rows.written_out(replicated_rows(counted_rows.weights))
    return batch.size, pieces(batch, len(frame.design.column_names))


def _measure(frame: Frame) -> str:
    name = frame.design.response_name
    if frame.ranks and (scores := scores_of(frame)) is not None:
        pairs = [(f"{score:g}", rank) for score, rank in zip(scores, frame.ranks, strict=True)]
        named = [f"{score} = {rank}" for score, rank in pairs if score != rank]
        return f"{name}: {listed(named, most=6)}" if named else name
    return f"{name}: 1 = {frame.design.positive}" if frame.design.positive else name


def _verdict(
    fitted: Fitted, checks: Mapping[str, ReplicatedStatistic], whole: bool, options: FitCommand
) -> tuple[str, list[str], list[Doubt]]:
    """A sentence, notes, and a doubt unless one of the unasked checks found the same fault."""
    frame, failed, level = fitted.frame, misfits(checks), options.level
    name, share = frame.design.response_name, percent(level, 6)
    found = words.differences(checks, failed, level)
    if fitted.prior_only:
        ranges = (checks[key].interval(level) for key in ("mean", "sd"))
        mean, sd = (" to ".join(map(number, ends)) for ends in ranges)
        sentence = (
            f"In {share} of data sets from the prior, {name} has a mean of {mean}, and an sd "
            f"of {sd}."
        )
        note = f"The prior all but rules out the real {name}. {found} Widen the prior, or move it."
        return sentence, [note] if failed else [], []
    if not failed:
        passed = (
            f"Data drawn from the model have a {words.statistic_names(checks)} like the real ones"
        )
        weak = frame.ranks or frame.design.positive
        return passed + (", as almost any model of labels would." if weak else "."), [], []
    message = f"The model cannot reproduce the data's {words.statistic_names(failed)}."
    if any(doubt.check in _OF_THE_DISTRIBUTION and not doubt.repaired for doubt in fitted.doubts):
        return message, [found], []
    better = remedy_for_replicates(checked_model(fitted, options.formula), checks, failed, whole)
    return message, [found], [shape_doubt(message, better)]


def _step(frame: Frame, count: int, source: str, censored: bool) -> str:
    kept = ["its columns", *(["its groups"] if frame.factors else [])]
    kept += [f"its {frame.size}"] if frame.size and frame.event is None else []
    censoring = " They are censored as the real rows were." if censored else ""
    return (
        f"Predictive check: each of {counted(count, 'draw')} from the {source} gives every row a "
        f"new {frame.design.response_name}, at {listed(kept)}.{censoring}"
    )


def add_predictive_check(report: Report, fitted: Fitted, options: FitCommand) -> None:
    """The table `checks`, its plot, and on a misfit a note and a doubt."""
    frame, (n, batches), ends = fitted.frame, _observations(fitted), _ends(fitted)
    replicates = Replicates(fitted.best.sample, n, options.seed, scores_of(frame), ends)
    if isinstance(fitted.best, SampledPosterior) and fitted.best.errors:
        replicates.add_series(fitted.best.errors)
    else:
        with progress("Replicating", n) as advance:
            for batch in batches:
                replicates.add(*frame.training(batch))
                advance(batch.size)
    checks, steps, figures = replicates.checks(), report.steps, report.figures
    sentence, notes, doubts = _verdict(fitted, checks, replicates.whole, options)
    source = "prior" if fitted.prior_only else "fit"
    step = f"{_step(frame, replicates.count, source, bool(ends))} {words.p_greater_words(checks)}"

    def with_chart() -> list[Figure]:
        usual, continuous = list(figures()), not frame.family.support.discrete
        chart = words.replicates_chart(
            replicates.shown, _measure(frame), source, continuous, scores_of(frame)
        )
        usual.insert(bool(options.effect or options.derive), chart)
        return usual

    report.inputs |= {"draws": report.inputs.get("draws", replicates.count), "seed": options.seed}
    report.tables["checks"] = words.checks_table(checks, options.level)
    report.meaning = f"{report.meaning} {sentence}".strip()
    report.doubts = [*report.doubts, *doubts]
    report.notes += notes + words.sample_notes(frame.design.response_name, n, fitted.n)
    report.steps, report.figures = lambda: [*steps(), step], with_chart
