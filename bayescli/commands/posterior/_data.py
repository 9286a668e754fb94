"""Each kind of data as a likelihood with its description, for the exact and the grid posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bayescli.commands.common.observations import binomial_counts, normal_sample, wants_column
from bayescli.core._dispersion import Dispersion, DispersionTally
from bayescli.core.conjugate import (
    Binomial,
    Durations,
    NormalKnownSigma,
    NormalUnknownSigma,
    OneParameterData,
    Poisson,
)
from bayescli.errors import InputError
from bayescli.inputs.sources import Sources
from bayescli.options.posterior import PoissonData, PosteriorBeta, PosteriorGrid, PosteriorNormal
from bayescli.phrases import number
from bayescli.report import Cell, Doubt


@dataclass(frozen=True)
class Observed:
    """Data about one quantity. `in_words` is the likelihood in words, with its numbers."""

    quantity: str
    data: OneParameterData
    inputs: dict[str, Any]
    in_words: str
    values: dict[str, Cell] = field(default_factory=dict)
    dispersion: Dispersion | None = None
    column: str | None = None  # of counts
    doubts: Sequence[Doubt] = ()


def binomial(options: PosteriorBeta | PosteriorGrid, sources: Sources) -> Observed:
    """Successes in trials."""
    k, n, positive, doubts = binomial_counts(options, sources)
    in_words = (
        f"for a proportion p, {k} of {n} has the probability C({n}, {k}) p^{k} (1-p)^{n - k}."
    )
    inputs = {"successes": k, "trials": n}
    return Observed(
        "proportion", Binomial(k, n), inputs, in_words, positive, options.dispersion, doubts=doubts
    )


def _rows_and_total(
    options: PoissonData, column: str, sources: Sources
) -> tuple[int, float, Dispersion, list[Doubt]]:
    from bayescli.commands.common.doubts import rate_doubts
    from bayescli.inputs.checked_rows import CheckedRows

    table, checked = sources.table(), CheckedRows()
    rows, total, tally = 0, 0.0, DispersionTally(binomial=False)
    for batch in checked.watched(table.batches(numbers=[column], weighted=True)):
        values = batch.numbers[column]
        batch.require((values >= 0) & (values <= 1e15), column, "from 0 to 1e15")
        if not options.durations:
            batch.require(values % 1 == 0, column, "a count (for waiting times, add --durations)")
            tally.add(values, weights=batch.counts)
        rows, total = rows + batch.count, total + batch.total(values)
    return rows, total, tally.result(), rate_doubts(table, checked, column, options.durations)


def poisson(options: PoissonData, sources: Sources) -> Observed:
    """Events in an exposure, or waiting times."""
    events, exposure, dispersion = options.events, options.exposure, options.dispersion
    column, doubts = None, list[Doubt]()
    if wants_column(options.column, [events, exposure], sources):
        options.forbid("events", "exposure", when="with --column")
        column = sources.table().column(options.column, "--column")
        rows, total, dispersion, doubts = _rows_and_total(options, column, sources)
        events, exposure = (rows, total) if options.durations else (int(total), rows)
    elif events is None or exposure is None:
        raise options.missing("events", "exposure", remedy="Give both, or --column COL.")
    if exposure <= 0:
        raise InputError("The exposure is 0, so nothing was observed. Give an --exposure above 0.")
    inputs, t = {"events": events, "exposure": exposure}, number(exposure, 10)
    if options.durations:
        density = f"r^{events} e^(-{t} r)"
        in_words = f"for a rate r, {events} waits that add up to {t} have the density {density}."
        inputs["durations"] = True
        return Observed("rate", Durations(events, exposure), inputs, in_words, doubts=doubts)
    in_words = (
        f"for a rate r, {events} events in an exposure of {t} have the probability "
        f"({t} r)^{events} e^(-{t} r) / {events}!."
    )
    return Observed(
        "rate", Poisson(events, exposure), inputs, in_words, {}, dispersion, column, doubts
    )


def _sigma_doubts(n: int, sd: float | None, sigma: float) -> list[Doubt]:
    """One if the sample varies clearly more than a `sigma` taken as known."""
    if (
        sd is None
        or not Dispersion.of_chi_square((n - 1) * min(sd / sigma, 1e100) ** 2, n - 1).matters
    ):
        return []
    message = (
        f"The sample's sd ({number(sd)}) is too large for a --sigma of {number(sigma)}, "
        "so the certainty is overstated."
    )
    return [Doubt("dispersion", message, {"sigma": None, "prior": None})]


def normal(options: PosteriorNormal | PosteriorGrid, sources: Sources) -> Observed:
    """A normal sample, from a population of known spread or with that averaged out."""
    (mean, n, sd, doubts), sigma = normal_sample(options, sources), options.sigma
    values: dict[str, Cell] = {"n": n, "sample_mean": mean, "sample_sd": sd}
    if sigma is None:
        in_words = (
            "with the unknown variance averaged out under a prior of 1/variance, the sample mean "
            f"{number(mean, 8)} is Student's t around the true mean, with {n - 1} degrees of "
            "freedom."
        )
        alone = NormalUnknownSigma(mean, n, sd or 0.0)
        return Observed("mean", alone, {}, in_words, values, doubts=doubts())
    data = NormalKnownSigma(mean, n, sigma, sd)
    in_words = (
        f"the mean of {n} values, {number(mean, 8)}, is normal around the true mean with the "
        f"standard error {number(sigma)}/sqrt({n}) = {number(data.standard_error)}."
    )
    found = _sigma_doubts(n, sd, sigma) + doubts()
    return Observed("mean", data, {"sigma": sigma}, in_words, values, doubts=found)
