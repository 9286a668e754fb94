"""The table, the picture and the words of `--predictive-check`, for any model."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.replicates import ReplicatedStatistic, kernel_density
from bayescli.figures import Chart, Series
from bayescli.phrases import digits_to_separate, listed, number, percent
from bayescli.report import Rows

_MOST_BARS, _STEPS = 40, 200
_VAST = 20  # times the largest of the data, beyond which the axis is logarithmic


def checks_table(checks: Mapping[str, ReplicatedStatistic], level: float) -> Rows:
    """`statistic observed lower upper p_greater`."""
    lower, upper = np.transpose([check.interval(level) for check in checks.values()])
    return Rows.of(
        {
            "statistic": [*checks],
            "observed": [check.observed for check in checks.values()],
            "lower": lower,
            "upper": upper,
            "p_greater": [check.p_greater for check in checks.values()],
        }
    )


def statistic_names(names: Iterable[str]) -> str:
    """As a list in words."""
    return listed("number of zeros" if n == "zeros" else n.replace("_", " ") for n in names)


def differences(
    checks: Mapping[str, ReplicatedStatistic], failed: Sequence[str], level: float
) -> str:
    """A sentence on where the `failed` statistics lie."""
    clauses = []
    for name in failed:
        lower, upper = checks[name].interval(level)
        digits = digits_to_separate(lower, upper)
        ends = " to ".join(dict.fromkeys(number(end, digits) for end in (lower, upper)))
        observed = number(checks[name].observed, digits)
        clauses.append(f"the {statistic_names([name])} is {observed}, not {ends}")
    return f"The data differ from {percent(level, 6)} of their replicates: {'; '.join(clauses)}."


def sample_notes(name: str, checked: int, count: int) -> list[str]:
    """A note, if only some of the observations were replicated."""
    note = f"The check of {name} is on an even sample of {checked:,} of its {count:,} values."
    return [note] if checked < count else []


def p_greater_words(checks: Mapping[str, ReplicatedStatistic]) -> str:
    """For --explain, after a sentence on how the data sets were drawn."""
    each = listed(f"{number(check.p_greater, 3)} for {name}" for name, check in checks.items())
    return (
        "p_greater is the share of these data sets whose statistic exceeds the real one, with ties "
        f"counted as half: {each}. Near 0 or 1, the model cannot make data like these."
    )


def replicates_chart(
    shown: Array, measure: str, source: str, continuous: bool, scores: Array | None = None
) -> Chart:
    """Shares of each whole value, or kernel densities. A few wild replicates set no axis."""
    tails = np.quantile(shown[1:], [0.005, 0.995], method="inverted_cdf").clip(-1e150, 1e150)
    if shown.min() >= 0 and tails[1] > _VAST * shown[0].max() > 0:  # as under a vague prior
        lift = 0 if shown.min() > 0 else 1
        shown, tails = np.log10(lift + shown), np.log10(lift + tails)
        measure, continuous = f"log10({'1 + ' if lift else ''}{measure})", True
    low, high = min(shown[0].min(), tails[0]), max(shown[0].max(), tails[1])
    if continuous:
        grid, label = np.linspace(low, high, _STEPS), "density"
        heights = floats([kernel_density(line, grid) for line in shown])
    else:
        width = np.ceil((high - low + 1) / _MOST_BARS)
        edges = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
        grid = edges[:-1] + width / 2
        if scores is not None:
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
