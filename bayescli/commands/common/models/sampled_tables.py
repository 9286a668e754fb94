"""The tables `parameters` and `groups` of a sampled model."""

from functools import cache

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Draws
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.models.sample import Sample
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.readers import Factor
from bayescli.options.common import Command
from bayescli.report import Columns, Rows

_SHOWN = 8
_CELLS = 2 * 10**6


def parameter_columns(posterior: SampledPosterior, options: Command) -> dict[str, Array]:
    """`name mean sd median lower upper`, for all that is not a coefficient or a group's effect."""
    names, draws = posterior.draws
    first = len(posterior.names)
    summaries = [
        (own.mean, own.sd, own.median, *own.interval(options.level, options.interval))
        for own in map(Draws, draws.T[first:])
    ]
    columns = zip(
        ("mean", "sd", "median", "lower", "upper"), floats(summaries).reshape(-1, 5).T, strict=True
    )
    return {"name": np.array(names[first:], object), **dict(columns)}


def _summaries(draws: Array, options: Command) -> Array:
    """The mean, sd and interval of each column. An HDI is the shortest single interval."""
    ordered = np.array(draws.T, order="C")
    ordered.sort()
    count, rows = len(draws), np.arange(len(ordered))
    held = min(max(int(np.ceil(options.level * count)), 2), count)
    first = np.full(len(ordered), (count - held) // 2)
    if options.interval == "hdi":
        first = np.argmin(ordered[:, held - 1 :] - ordered[:, : count - held + 1], axis=1)
    mean, sd = ordered.mean(axis=1, dtype=float), ordered.std(axis=1, ddof=1, dtype=float)
    return floats([mean, sd, ordered[rows, first], ordered[rows, first + held - 1]])


def groups_table(frame: Frame, sample: Sample, options: Command) -> Rows:
    """Each group's distance from the common value, with a chunk for each column of each factor."""
    names = ("term", "mean", "sd", "lower", "upper")

    @cache
    def chunks() -> list[Columns]:
        found: list[Columns] = []
        pairs = zip(frame.all_readers, sample.terms, strict=True)
        for factor, group in (
            (reader, term) for reader, term in pairs if isinstance(reader, Factor)
        ):
            levels, step = [":".join(level) for level in factor.levels], _CELLS // len(sample)
            for place, column in enumerate(factor.column_names):
                parts = np.split(group.effects[:, place], range(step, len(levels), step), axis=1)
                summaries = np.hstack([_summaries(floats(part), options) for part in parts])
                terms = [f"{factor.prefix}{column}|{factor.name}[{level}]" for level in levels]
                found.append(dict(zip(names, [terms, *summaries], strict=True)))
        return found

    return Rows(names, chunks, _SHOWN if frame.all_factors else 0)
