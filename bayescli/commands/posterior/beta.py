"""`bayescli posterior beta`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayescli.commands.common.dispersion import with_one_rate_checked
from bayescli.commands.common.other_priors import BETA_REFERENCES
from bayescli.commands.common.prior_notes import mode_notes
from bayescli.commands.posterior._data import binomial
from bayescli.commands.posterior._shared import each_posterior, posterior_report
from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Binomial
from bayescli.core.distributions import Beta
from bayescli.core.prior_checks import mode_in_tail, surely_compatible
from bayescli.inputs.numbers import MAX_COUNT
from bayescli.inputs.priors import beta_prior
from bayescli.inputs.sources import Sources
from bayescli.options.posterior import PosteriorBeta
from bayescli.report import Columns, Report, Rows


def run(options: PosteriorBeta, sources: Sources) -> Report:
    prior = beta_prior(options.prior, sources)
    observed = binomial(options, sources)
    k, n = observed.inputs.values()
    change = f"add the successes ({k}) to a and the failures ({n - k}) to b, which gives {{}}."
    return posterior_report(
        observed, prior, BETA_REFERENCES, change.format, options, options.predict
    )


def each(options: PosteriorBeta, amounts: Mapping[str, Array], sources: Sources) -> Columns | None:
    prior = beta_prior(options.prior, sources)
    return each_posterior(Binomial(amounts["successes"], amounts["trials"]), prior, options)


def each_group(
    options: PosteriorBeta,
    sums: Mapping[str, Array],
    dispersions: Sequence[Dispersion],
    sources: Sources,
) -> dict[int, Report]:
    """Reports by place, without the sentences and pictures that `--by` leaves out.

    A group with anything unusual about it is left to `run`.
    """
    prior = beta_prior(options.prior, sources)
    if options.predict is not None or not isinstance(prior, Beta) or len(sums) < 2:
        return {}
    k, n = sums["successes"], sums["trials"]
    places = np.flatnonzero((k >= 0) & (n > 0) & (n <= MAX_COUNT))
    if not prior.a == prior.b == 1:  # a uniform prior never gets a note
        places = places[surely_compatible(prior, Beta(k[places] + 1, (n - k)[places] + 1))]
    if not len(places):
        return {}
    k, n = k[places], n[places]
    posterior = Beta(prior.a + k, prior.b + n - k)
    columns = each(options, {"successes": k, "trials": n}, sources) or {}
    lower, upper, mode = (np.asarray(columns[key]) for key in ("lower", "upper", "mode"))
    mass, is_skewed = posterior.mass(lower, upper), mode_in_tail(posterior, mode)

    def in_full(i: int) -> Report:
        return run(replace(options, successes=int(k[i]), trials=int(n[i])), sources)

    def report(i: int, values: dict[str, Any]) -> Report:
        piece = {"piece": [1], "lower": [lower[i]], "upper": [upper[i]], "mass": [mass[i]]}
        brief = Report(
            title=pattern.title,
            inputs=pattern.inputs | {"successes": int(k[i]), "trials": int(n[i])},
            values=values,
            meaning="",
            tables={"intervals": Rows.of(piece, shown=0)},
            notes=mode_notes(Beta(posterior.a[i], posterior.b[i]), values) if is_skewed[i] else [],
            steps=lambda: in_full(i).steps(),
            figures=list,
        )
        return with_one_rate_checked(brief, dispersions[places[i]], options)

    pattern = in_full(0)
    rows = zip(*(np.asarray(cells).tolist() for cells in columns.values()), strict=True)
    return {
        int(places[i]): report(i, dict(zip(columns, row, strict=True)))
        for i, row in enumerate(rows)
    }
