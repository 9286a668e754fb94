"""The tables, picture and words that describe the coefficients of any fit."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayescli.core.arrays import Array, Indices
from bayescli.core.distributions import Distribution
from bayescli.figures import Forest
from bayescli.options.common import Command
from bayescli.phrases import between, counted, listed, percent
from bayescli.report import Cell, PriorCase, Rows, input_names

_MOST_DRAWN = 40
_MOST_COMPARED = 3


def coefficient_columns(
    names: Sequence[str], marginals: Distribution | Sequence[Distribution], options: Command
) -> dict[str, Array]:
    """`term mean sd lower upper p_positive`, to which a command may add before `Rows.of`.

    `marginals` is one distribution whose parameters run over the coefficients, or one for each.
    """
    parts = [marginals] if isinstance(marginals, Distribution) else marginals
    summaries = [
        (part.mean, part.sd, *part.interval(options.level, options.interval), _above_zero(part))
        for part in parts
    ]
    keys = ("mean", "sd", "lower", "upper", "p_positive")
    cells = np.hstack([np.zeros((5, 0)), *(np.vstack(summary) for summary in summaries)])
    return {"term": np.array(names, object), **dict(zip(keys, cells, strict=True))}


def _above_zero(marginal: Distribution) -> Array:
    """A coefficient that is exactly 0 is not positive."""
    return np.where(marginal.sd == 0, marginal.median > 0, marginal.sf(0.0))


def covariance_table(names: Sequence[str], covariance: Array) -> Rows:
    """A row and a column for each coefficient. `--prior-cov` reads the same layout."""
    headings = input_names(names, ["term"]).values()
    return Rows.of({"term": list(names), **dict(zip(headings, covariance.T, strict=True))})


def _slopes(columns: Mapping[str, Array]) -> Indices:
    """The places of all coefficients but the intercept, unless that is the only one."""
    places = np.flatnonzero(columns["term"] != "Intercept")
    return places if len(places) else np.arange(len(columns["term"]))


def _clearest(columns: Mapping[str, Array], most: int) -> list[int]:
    """The slopes furthest from zero for their uncertainty, in the order of the table."""
    places = _slopes(columns)
    with np.errstate(all="ignore"):
        clarity = abs(columns["mean"] / (columns["upper"] - columns["lower"]))[places]
    chosen: list[int] = np.sort(places[np.argsort(-clarity, kind="stable")[:most]]).tolist()
    return chosen


def forest(columns: Mapping[str, Array], options: Command, x_label: str = "coefficient") -> Forest:
    """The slopes with their intervals. The intercept, on a scale of its own, is left out."""
    places = _clearest(columns, _MOST_DRAWN)
    which = "Coefficients" if len(_slopes(columns)) <= _MOST_DRAWN else "The clearest coefficients"
    lower, upper, mean = (columns[key][places] for key in ("lower", "upper", "mean"))
    return Forest(
        f"{which}, with {percent(options.level, 6)} intervals",
        x_label,
        list(columns["term"][places]),
        np.where(np.isnan(mean), (lower + upper) / 2, mean),
        lower,
        upper,
        reference=0.0,
    )


def _sides(columns: Mapping[str, Array]) -> str:
    places = _slopes(columns)
    names = columns["term"][places]
    sides = {"above": columns["lower"][places] > 0, "below": columns["upper"][places] < 0}
    found = [
        f"{side} zero for {listed(names[clear], most=6)}"
        for side, clear in sides.items()
        if clear.any()
    ]
    if not found:
        return f"includes zero for {names[0] if len(names) == 1 else 'every slope'}"
    return f"lies {', and '.join(found)}"


def conclusion(columns: Mapping[str, Array]) -> str:
    """Which slopes have an interval that lies on one side of zero."""
    return f"the interval {_sides(columns)}"


def meaning(columns: Mapping[str, Array], options: Command, followed: bool = False) -> str:
    """One sentence on which effects have a clear sign.

    If it is `followed` by one on groups or curves, a lone intercept is given by its size.
    """
    places, level = _slopes(columns), percent(options.level, 6)
    if not len(places):
        return "The model has no slopes."
    if followed and list(columns["term"]) == ["Intercept"]:
        ends = between(columns["lower"][0], columns["upper"][0])
        return f"With {level} probability, the intercept lies {ends}."
    unclear = int(((columns["lower"] <= 0) & (columns["upper"] >= 0))[places].sum())
    rest = (
        f"; it includes zero for {counted(unclear, 'other')}" if 0 < unclear < len(places) else ""
    )
    return f"The {level} credible interval {_sides(columns)}{rest}."


def prior_case(
    name: str,
    prior: str,
    columns: Mapping[str, Array],
    given: Mapping[str, Array],
    values: Mapping[str, Cell] | None = None,
) -> PriorCase:
    """A row for `--robustness`: the means of the slopes that are clearest in the `given` fit."""
    places = _clearest(given, _MOST_COMPARED)
    headings = input_names(columns["term"][places], ["case", "prior", *(values or {})]).values()
    means = dict(zip(headings, columns["mean"][places].tolist(), strict=True))
    return PriorCase(name, prior, {**means, **(values or {})}, conclusion(columns))
