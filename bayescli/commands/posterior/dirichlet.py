"""`bayescli posterior dirichlet`."""

from typing import Any

import numpy as np

from bayescli.commands.common.observations import wants_column
from bayescli.commands.common.other_priors import (
    BETA_REFERENCES,
    estimate_conclusion,
    other_priors,
    under_priors,
)
from bayescli.commands.common.prior_notes import prior_notes
from bayescli.commands.common.summaries import asked_about, components_table, interval_name
from bayescli.core.conjugate import Multinomial
from bayescli.core.distributions import Dirichlet
from bayescli.errors import InputError
from bayescli.figures import Forest
from bayescli.inputs.priors import dirichlet_prior, stored_categories
from bayescli.inputs.sources import Sources
from bayescli.options.posterior import PosteriorDirichlet
from bayescli.phrases import between, from_log, listed, number, percent, quoted
from bayescli.report import Report, Rows, bounds_of

MAX_CATEGORIES = 100_000
_TITLE = "Posterior for the shares of categories"


def _counts(options: PosteriorDirichlet, sources: Sources) -> dict[str, int]:
    if not wants_column(options.column, [options.counts], sources):
        if options.counts is None:
            raise options.missing("counts", remedy="Give a list like a=20,b=3, or --column COL.")
        return dict(zip(options.counts.names_or(""), options.counts.values, strict=True))
    options.forbid("counts", when="with --column")
    table = sources.table()
    column = table.column(options.column, "--column")
    # Every group of --by gets the whole table's categories, also those that it never shows.
    categories = sources.whole_table().levels(column, most=MAX_CATEGORIES)
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"Column {quoted(column)} has more than the limit of {MAX_CATEGORIES:,} categories. "
            "Is it the right column?"
        )
    counts = np.zeros(len(categories), int)
    for batch in table.batches(labels=[column], weighted=True):
        codes = batch.labels[column].recode(categories)
        counts += np.bincount(codes, batch.counts, len(counts)).astype(int)
    return dict(zip(categories, counts.tolist(), strict=True))


def _with_earlier_categories(
    counts: dict[str, int], options: PosteriorDirichlet, sources: Sources
) -> dict[str, int]:
    """Counts without names take those of a stored prior. Others lack only what did not occur."""
    if options.counts is not None and options.counts.names is None:
        stored = stored_categories(options.prior, sources, [])
        fits = len(stored) == len(counts)
        return dict(zip(stored, counts.values(), strict=True)) if fits else counts
    return dict.fromkeys(stored_categories(options.prior, sources, list(counts)), 0) | counts


def run(options: PosteriorDirichlet, sources: Sources) -> Report:
    counts = _with_earlier_categories(_counts(options, sources), options, sources)
    names, total = list(counts), sum(counts.values())
    if len(names) < 2:
        raise InputError(
            f"There is only one category, {quoted(names[0])}. Give two or more with --counts; "
            "a count may be 0."
        )
    prior = dirichlet_prior(options.prior, sources, len(names), names=())
    data = Multinomial(list(counts.values()))
    update = data.update(prior)
    shares = update.posterior.marginal()
    mean, (lower, upper) = shares.mean, shares.interval(options.level, options.interval)
    top, mle = int(mean.argmax()), data.counts / (total or np.nan)
    columns = {"category": names, "count": list(counts.values()), "mean": mean}
    columns |= {"lower": lower, "upper": upper, "sd": shares.sd, "mle": mle}
    flat = Dirichlet(data.counts + 1)
    leaders = listed((names[i] for i in np.flatnonzero(mean >= mean[top] * (1 - 1e-14))), most=4)

    def steps() -> list[str]:
        powers = listed((f"{name}^{count}" for name, count in counts.items()), "times", most=8)
        return [
            f"Likelihood: the multinomial coefficient times the shares {powers}.",
            f"Prior: {prior}, whose numbers act as counts that were seen before.",
            f"Posterior: add each count to its number in the prior, for {update.posterior}.",
            f"Estimates: each share alone is a beta. {names[top]} has the mean "
            f"{number(mean[top])}, which is also the chance that the next observation is one, "
            f"and a {interval_name(options)} {between(lower[top], upper[top])}.",
            f"Evidence: the counts have the probability {from_log(update.log_evidence)}, with the "
            "multinomial coefficient.",
        ]

    def under(other: Any) -> tuple[dict[str, Any], str]:
        moved, ends = data.update(other).posterior.marginal().mean, shares.interval(options.level)
        values = {"largest_share": moved[top], "largest_change": abs(moved - mean).max()}
        return values, estimate_conclusion(moved, mean, ends[1] - ends[0])

    references = {
        name: Dirichlet(np.full(len(names), beta.a)) for name, beta in BETA_REFERENCES.items()
    }
    # The prior is judged by the share about which it differs most from the data.
    strained = int(abs(prior.marginal().mean - flat.marginal().mean).argmax())
    marginals = (each.marginal(strained) for each in (prior, update.posterior, flat))
    return Report(
        title=_TITLE,
        inputs={"prior": str(prior), **asked_about(options)},
        values={
            "posterior": str(update.posterior),
            "n": total,
            "largest": names[top],
            "log_evidence": update.log_evidence,
        },
        tables={"categories": Rows.of(columns)} | components_table(update.posterior),
        main_table="categories",
        bounds=bounds_of((0, 1), "categories."),
        meaning=f"The highest estimate is for {leaders}: with {percent(options.level, 6)} "
        f"probability, the share of {names[top]} lies {between(lower[top], upper[top])}.",
        notes=prior_notes(*marginals) if total and "prior" in options.given else [],
        steps=steps,
        figures=lambda: [Forest(_TITLE, "share", names, mean, lower, upper, mle)],
        robustness=lambda: under_priors(other_priors(prior, references), under),
    )
