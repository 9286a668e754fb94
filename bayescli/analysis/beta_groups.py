"""`posterior beta --by` for thousands of groups, from one pass over the rows and on whole arrays.

This is only a short cut. A group with anything unusual about it is left to the command itself.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayescli.analysis.amounts import amounts_in, real_columns
from bayescli.analysis.doubts import with_doubts, with_verdict
from bayescli.commands.common.dispersion import with_one_rate_checked
from bayescli.commands.common.prior_notes import mode_notes
from bayescli.commands.posterior import beta
from bayescli.core._dispersion import Dispersion, DispersionTally
from bayescli.core.arrays import Array
from bayescli.core.distributions import Beta
from bayescli.core.prior_checks import _beyond_doubt, _lopsided
from bayescli.errors import BayesError
from bayescli.inputs.numbers import MAX_COUNT
from bayescli.inputs.priors import beta_prior
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Table
from bayescli.options.posterior import PosteriorBeta
from bayescli.report import Report, Rows

_FEWEST_GROUPS = 50

Key = tuple[str, ...]


class _Tally(DispersionTally):
    def of_group(self, place: int) -> Dispersion:
        return self._of_arm(place) if place in self._sums else Dispersion()


def _sums(
    options: PosteriorBeta,
    columns: dict[str, str],
    table: Table,
    by: Sequence[str],
    keys: list[Key],
) -> tuple[Array, Array, _Tally]:
    """Each group's successes and trials, which are NaN if a row lacks one, and their spread."""
    columns = real_columns(table, columns)
    places = {key: place for place, key in enumerate(keys)}
    successes, trials, tally = np.zeros(len(keys)), np.zeros(len(keys)), _Tally(binomial=True)
    numbers = list(columns.values())
    for batch in table.batches(numbers=numbers, labels=by, drop_missing=False, weighted=True):
        labels = (np.array([*x.values, None])[x.codes] for x in map(batch.labels.__getitem__, by))
        group = np.array([places.get(key, -1) for key in zip(*labels, strict=True)])
        amounts, kept = amounts_in(batch, options, columns), group >= 0
        k, n, group = amounts["successes"][kept], amounts["trials"][kept], group[kept]
        weights = batch.weights[kept]
        successes += np.bincount(group, k * weights, len(keys))
        trials += np.bincount(group, n * weights, len(keys))
        tally.add(k, n, group, range(len(keys)), weights)
    return successes, trials, tally


def _reports(
    options: PosteriorBeta,
    prior: Beta,
    sums: dict[str, Array],
    sources: Sources,
    in_full: Callable[[int], Report],
) -> list[Report]:
    """The reports for these sums, without the sentences and pictures that `--by` leaves out."""
    k, n = sums["successes"], sums["trials"]
    posterior, columns = Beta(prior.a + k, prior.b + n - k), beta.each(options, sums, sources)
    assert columns is not None
    lower, upper, mode = (np.asarray(columns[key]) for key in ("lower", "upper", "mode"))
    mass = posterior.mass(lower, upper)
    is_skewed = _lopsided(posterior, mode)
    pattern = in_full(0)
    rows = zip(*(np.asarray(cells).tolist() for cells in columns.values()), strict=True)

    def report(i: int, values: dict[str, Any]) -> Report:
        piece = {"piece": [1], "lower": [lower[i]], "upper": [upper[i]], "mass": [mass[i]]}
        return Report(
            title=pattern.title,
            inputs=pattern.inputs | {"successes": int(k[i]), "trials": int(n[i])},
            values=values,
            meaning="",
            tables={"intervals": Rows.of(piece, shown=0)},
            notes=mode_notes(Beta(posterior.a[i], posterior.b[i]), values) if is_skewed[i] else [],
            steps=lambda: in_full(i).steps(),
            figures=list,
        )

    return [report(i, dict(zip(columns, row, strict=True))) for i, row in enumerate(rows)]


def ordinary_groups(
    options: PosteriorBeta,
    columns: dict[str, str],
    sources: Sources,
    groups: Sequence[dict[str, str]],
    in_full: Callable[[int], Report],
) -> dict[int, Report]:
    """Reports by place in `groups`, for as many as can be had at once. `in_full` works out one."""
    prior = beta_prior(options.prior, sources)
    has_counts = {"successes", "trials"} <= options.given and bool(columns)
    wants_more = options.robustness or options.predict is not None
    if len(groups) < _FEWEST_GROUPS or not has_counts or wants_more or not isinstance(prior, Beta):
        return {}
    keys = [tuple(labels.values()) for labels in groups]
    try:
        k, n, tally = _sums(options, columns, sources.table(), list(groups[0]), keys)
        places = np.flatnonzero((k >= 0) & (n > 0) & (n <= MAX_COUNT))
        if not prior.a == prior.b == 1:  # a uniform prior never gets a note
            places = places[_beyond_doubt(prior, Beta(k[places] + 1, (n - k)[places] + 1))]
        if len(places) < _FEWEST_GROUPS:
            return {}
        sums = {"successes": k[places], "trials": n[places]}
        reports = _reports(options, prior, sums, sources, lambda i: in_full(int(places[i])))
    except BayesError:
        return {}  # going group by group finds those at fault, and answers the others
    checked = {
        place: with_one_rate_checked(report, tally.of_group(place), options)
        for place, report in zip(places.tolist(), reports, strict=True)
    }
    return {place: with_verdict(with_doubts(r, options), options) for place, r in checked.items()}
