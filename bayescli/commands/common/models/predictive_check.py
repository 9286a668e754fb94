"""`--predictive-check`: whether data drawn from the fit look like the real data."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from bayescli.commands.common.models.checking import inspected
from bayescli.commands.common.models.doubts import remedy_for_replicates
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.scales import scores_of
from bayescli.core.arrays import Array, floats
from bayescli.core.checks.shape import kaplan_meier
from bayescli.core.models.replicates import ReplicatedStatistic, Replicates, follow_up
from bayescli.figures import Chart, Series
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables.batch import joined
from bayescli.options.models import FitCommand
from bayescli.phrases import counted, digits_to_separate, listed, number, percent
from bayescli.progress import progress
from bayescli.report import Columns, Doubt, Report, Rows

_MOST_BARS, _STEPS = 40, 200
_MATERIAL = 0.05  # with very many rows, a smaller gap is beyond chance but changes no answer
_OF_THE_DISTRIBUTION = ("dispersion", "heterogeneity", "zeros", "shape")
_VAST = 20  # times the largest of the data, beyond which the axis is logarithmic


def misfits(checks: Mapping[str, ReplicatedStatistic]) -> list[str]:
    """The statistics that are both beyond chance and off by enough to matter."""
    failed = []
    for name, check in checks.items():
        unit = checks["sd"].observed if name in ("mean", "min", "max") else check.observed
        if check.side and abs(np.median(check.replicated) - check.observed) > _MATERIAL * unit:
            failed.append(name)
    return failed


def _ends(fitted: Fitted) -> Callable[..., Array] | None:
    if fitted.frame.event is None or fitted.inputs.get("prior_only"):
        return None
    rows = fitted.frame.training(joined(list(fitted.frame.read(fitted.table))))[1]
    if not rows.censored.any():
        return None
    return follow_up(*kaplan_meier(rows.y, ~rows.censored, rows.entry, rows.counts))


def _interval(check: ReplicatedStatistic, level: float) -> Array:
    areas = [(1 - level) / 2, (1 + level) / 2]
    return floats(np.quantile(check.replicated, areas, method="inverted_cdf"))


def _measure(frame: Frame) -> str:
    name = frame.design.response_name
    if frame.ranks and (scores := scores_of(frame)) is not None:
        pairs = [(f"{score:g}", rank) for score, rank in zip(scores, frame.ranks, strict=True)]
        named = [f"{score} = {rank}" for score, rank in pairs if score != rank]
        return f"{name}: {listed(named, most=6)}" if named else name
    return f"{name}: 1 = {frame.design.positive}" if frame.design.positive else name


def _chart(frame: Frame, shown: Array, source: str) -> Chart:
    """Shares of each whole value, or kernel densities. A few wild replicates set no axis."""
    tails = np.quantile(shown[1:], [0.005, 0.995], method="inverted_cdf").clip(-1e150, 1e150)
    measure, continuous = _measure(frame), not frame.family.support.discrete
    if shown.min() >= 0 and tails[1] > _VAST * shown[0].max() > 0:  # as under a vague prior
        lift = 0 if shown.min() > 0 else 1
        shown, tails = np.log10(lift + shown), np.log10(lift + tails)
        measure, continuous = f"log10({'1 + ' if lift else ''}{measure})", True
    low, high = min(shown[0].min(), tails[0]), max(shown[0].max(), tails[1])
    if continuous:
        grid, label = np.linspace(low, high, _STEPS), "density"
        heights = floats([_density(line, grid) for line in shown])
    else:
        width = np.ceil((high - low + 1) / _MOST_BARS)
        edges = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
        grid = edges[:-1] + width / 2
        if (scores := scores_of(frame)) is not None:
            grid, width = scores, 1
            edges = np.r_[-np.inf, (scores[1:] + scores[:-1]) / 2, np.inf]
        heights = floats([np.histogram(line, edges)[0] for line in shown]) / shown.shape[1]
        label = "share of rows" + ("" if width == 1 else f", in bins of {number(width)}")
    series = [
        Series("data", grid, heights[0]),
        Series("replicates", grid, heights[1:], "replicates"),
    ]
    title = f"The data, and {len(shown) - 1} data sets drawn from the {source}"
    return Chart(title, measure, label, series)


@np.errstate(all="ignore")
def _density(values: Array, grid: Array) -> Array:
    """With Silverman's width, on counts in the grid's own cells."""
    step, (first, third) = grid[1] - grid[0], np.quantile(values, [0.25, 0.75], method="nearest")
    width = np.fmax(0.9 * (third - first) / 1.34 * len(values) ** -0.2, 1.5 * step)
    counts = np.histogram(values, np.append(grid, grid[-1] + step) - step / 2)[0]
    kernel = np.exp(-(((grid[:, None] - grid) / width) ** 2) / 2)
    return floats(kernel @ (counts / kernel.sum(axis=0)) / (len(values) * step))


def _described(name: str, check: ReplicatedStatistic, level: float) -> str:
    lower, upper = _interval(check, level)
    digits = digits_to_separate(lower, upper)
    ends = " to ".join(dict.fromkeys(number(end, digits) for end in (lower, upper)))
    return f"the {_noun(name)} is {number(check.observed, digits)}, not {ends}"


def _noun(name: str) -> str:
    return "number of zeros" if name == "zeros" else name.replace("_", " ")


def _verdict(
    fitted: Fitted, checks: Mapping[str, ReplicatedStatistic], whole: bool, options: FitCommand
) -> tuple[str, list[str], list[Doubt]]:
    """A sentence, notes, and a doubt unless one of the unasked checks found the same fault."""
    frame, failed, level = fitted.frame, misfits(checks), options.level
    name, share = frame.design.response_name, percent(level, 6)
    found = "; ".join(_described(key, checks[key], level) for key in failed)
    found = f"The data differ from {share} of their replicates: {found}."
    if fitted.inputs.get("prior_only"):
        mean, sd = (" to ".join(map(number, _interval(checks[k], level))) for k in ("mean", "sd"))
        sentence = (
            f"In {share} of data sets from the prior, {name} has a mean of {mean}, and an sd "
            f"of {sd}."
        )
        note = f"The prior all but rules out the real {name}. {found} Widen the prior, or move it."
        return sentence, [note] if failed else [], []
    if not failed:
        passed = f"Data drawn from the model have a {listed(map(_noun, checks))} like the real ones"
        weak = frame.ranks or frame.design.positive
        return passed + (", as almost any model of labels would." if weak else "."), [], []
    message = f"The model cannot reproduce the data's {listed(map(_noun, failed))}."
    if any(doubt.check in _OF_THE_DISTRIBUTION and not doubt.repaired for doubt in fitted.doubts):
        return message, [found], []
    better = remedy_for_replicates(inspected(fitted, options.formula), checks, failed, whole)
    return message, [found], [better.doubt("shape", message) if better else Doubt("shape", message)]


def _step(
    fitted: Fitted, count: int, checks: Mapping[str, ReplicatedStatistic], source: str
) -> str:
    frame = fitted.frame
    kept = ["its columns", *(["its groups"] if frame.factors else [])]
    kept += [f"its {frame.size}"] if frame.size and frame.event is None else []
    censoring = " They are censored as the real rows were." if _ends(fitted) else ""
    return (
        f"Predictive check: each of {counted(count, 'draw')} from the {source} gives every row a "
        f"new {frame.design.response_name}, at {listed(kept)}.{censoring} p_greater is the share "
        "of these data sets whose statistic exceeds the real one, with ties counted as half: "
        f"{listed(f'{number(c.p_greater, 3)} for {name}' for name, c in checks.items())}. "
        "Near 0 or 1, the model cannot make data like these."
    )


def with_predictive_check(
    report: Report, fitted: Fitted, options: FitCommand, place: int
) -> Report:
    """Add the table `checks`, its plot at this `place`, and on a misfit a note and a doubt."""
    frame, sample = fitted.frame, fitted.best.sample
    replicates = Replicates(sample, fitted.n, options.seed, scores_of(frame), _ends(fitted))
    with progress("Replicating", fitted.n) as advance:
        for inputs, outcomes, batch in frame.batches(fitted.table, weighted=False):
            replicates.add(inputs, outcomes)
            advance(batch.size)
    checks = replicates.checks()
    lower, upper = np.transpose([_interval(check, options.level) for check in checks.values()])
    columns: Columns = {
        "statistic": [*checks],
        "observed": [check.observed for check in checks.values()],
        "lower": lower,
        "upper": upper,
        "p_greater": [check.p_greater for check in checks.values()],
    }
    sentence, notes, doubts = _verdict(fitted, checks, replicates.whole, options)
    source = "prior" if fitted.inputs.get("prior_only") else "fit"
    return replace(
        report,
        inputs=report.inputs
        | {"draws": report.inputs.get("draws", replicates.count), "seed": options.seed},
        tables=report.tables | {"checks": Rows.of(columns)},
        meaning=f"{report.meaning} {sentence}".strip(),
        doubts=[*report.doubts, *doubts],
        notes=report.notes + notes,
        steps=lambda: [*report.steps(), _step(fitted, replicates.count, checks, source)],
        figures=lambda: [
            *(usual := report.figures())[:place],
            _chart(frame, replicates.shown, source),
            *usual[place:],
        ],
    )
