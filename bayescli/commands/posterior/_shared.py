"""The report that the one-parameter posteriors have in common."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.dispersion import with_one_rate_checked
from bayescli.commands.common.other_priors import (
    estimate_conclusion,
    other_priors,
    tail_conclusion,
    under_priors,
)
from bayescli.commands.common.prior_notes import mode_notes, prior_notes
from bayescli.commands.common.summaries import (
    asked_about,
    components_table,
    interval_name,
    interval_step,
    intervals_table,
    region_sentence,
    summary_labels,
    summary_values,
    tail_sentences,
)
from bayescli.commands.posterior._data import Observed
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Binomial, Improper, OneParameterData, Update
from bayescli.core.distributions import Distribution, JointMixture, Mixture
from bayescli.core.distributions.atoms import Atoms
from bayescli.core.nonconjugate import update_numerically
from bayescli.core.predictive import future_events, future_successes
from bayescli.errors import NoAnswerError
from bayescli.figures import Figure
from bayescli.options.common import Command
from bayescli.phrases import from_log, listed, number, percent
from bayescli.report import Cell, Report, Rows, bounds_of

_MOST_ROWS = 18
_LABELS = {
    "posterior": "can be the next --prior",
    "mle": "maximum likelihood estimate",
    "log_evidence": "log probability of the data under the prior",
}


def one_quantity(distribution: Any) -> Distribution:
    """The distribution itself, or the marginal of a joint one."""
    marginal: Distribution = (
        distribution if isinstance(distribution, Distribution) else distribution.marginal()
    )
    return marginal


def posterior_values(update: Update[Any], mle: Array, options: Command) -> dict[str, Array]:
    """The numbers that every posterior has. Vectorised."""
    values = summary_values(one_quantity(update.posterior), options)
    evidence = {} if np.isnan(update.log_evidence).all() else {"log_evidence": update.log_evidence}
    return values | {"mle": mle} | evidence


def each_posterior(data: OneParameterData, prior: Any, options: Command) -> dict[str, Any] | None:
    """The columns of `--each`, unless the prior is a mixture."""
    if isinstance(prior, Mixture):
        return None
    update = data.update(prior)
    written = update.posterior.written_each()
    return {"posterior": written, **posterior_values(update, data.mle, options)}


def _prior_step(prior: Any) -> str:
    if isinstance(prior, Improper):
        return f"Prior: {prior}. It is improper, so it gives a posterior but no evidence."
    mean, sd = one_quantity(prior).mean, one_quantity(prior).sd
    return f"Prior: {prior}, with mean {number(mean)} and standard deviation {number(sd)}."


def _mixture_step(prior: Mixture, posterior: Mixture | JointMixture[Any]) -> str:
    return (
        "each component is updated by itself, and its weight is multiplied by how well it "
        f"predicted the data. They go from {listed(map(number, prior.weights))} "
        f"to {listed(map(number, posterior.weights))}."
    )


def _result_steps(values: Mapping[str, Array]) -> Iterator[str]:
    yield (
        f"Estimates: the posterior has mean {number(values['mean'])} and median "
        f"{number(values['median'])}. The likelihood alone peaks at {number(values['mle'])}."
    )
    if "log_evidence" in values:
        yield (
            "Evidence: the likelihood averaged over the prior is "
            f"{from_log(values['log_evidence'])}. It includes the likelihood's constants, such as "
            "the binomial coefficient, which some books leave out."
        )


def _likelihood(data: OneParameterData) -> Distribution | None:
    """Scaled to be a density, if it can be."""
    with suppress(NoAnswerError):
        return None if np.isnan(data.mle) else data.scaled_likelihood()
    return None


def _for_people(name: str, future: Atoms) -> Rows:
    """All the probability in a few rows: ranges where it lies, and one for each tail."""
    counts = future.values.astype(int)
    first, last = np.searchsorted(counts, future.interval(0.999))
    step = -(-(last + 1 - first) // _MOST_ROWS)
    starts = np.unique([0, *range(first, min(last + step, len(counts) - 1) + 1, step)])
    ends = np.append(starts[1:], len(counts)) - 1
    spans = [f"{a}" if a == b else f"{a} to {b}" for a, b in counts[[starts, ends]].T]
    return Rows.of({name: spans, "probability": np.add.reduceat(future.masses, starts)})


def _with_prediction(report: Report, name: str, future: Atoms, options: Command) -> Report:
    """`--predict`: the probabilities of a future count of `name`, its mean and its interval."""
    table = Rows.of({name: future.values.astype(int), "probability": future.masses})
    if len(future.values) > _MOST_ROWS + 3:
        table = replace(table, for_people=_for_people(name, future))
    lower, upper = map(int, future.interval(options.level, options.interval))
    mean = float(future.mean)
    values = {"predictive_mean": mean, "predictive_lower": lower, "predictive_upper": upper}
    return replace(
        report,
        values=report.values | values,
        labels=report.labels | {"predictive_mean": f"{name} to expect"},
        tables=report.tables | {"predictive": table},
        meaning=f"{report.meaning} Expect about {number(mean, 3)} further {name}, and from "
        f"{lower} to {upper} with at least {percent(options.level, 6)} probability.",
    )


def posterior_report(
    observed: Observed,
    prior: Any,
    references: Mapping[str, Any],
    update_step: Callable[[Any], str],
    options: Command,
    predict: float | None = None,
    numerically: bool = False,
) -> Report:
    """Update the prior, and describe the result. `references` are other priors to try.

    `update_step` says how a posterior that is not a mixture came about.
    """
    data, quantity = observed.data, observed.quantity
    updated = partial(update_numerically, data) if numerically else data.update
    update, likelihood = updated(prior), _likelihood(data)
    posterior = one_quantity(update.posterior)
    proper = None if isinstance(prior, Improper) else one_quantity(prior)
    values = posterior_values(update, data.mle, options)
    pieces = posterior.pieces(options.level, options.interval)
    title, answers = f"Posterior for a {quantity}", tail_sentences(quantity, values, options)
    no_formula = {"posterior": "integrated numerically, so it has no formula"}

    def steps() -> list[str]:
        is_mixture = isinstance(update.posterior, Mixture | JointMixture)
        change = (partial(_mixture_step, prior) if is_mixture else update_step)(update.posterior)
        return [
            f"Likelihood: {observed.in_words}",
            _prior_step(prior),
            f"Posterior: prior times likelihood; {change}",
            *_result_steps(values),
            interval_step(pieces, options),
        ]

    def figures() -> list[Figure]:
        others = {"prior": proper, "likelihood (scaled)": likelihood}
        guides = {label: other for label, other in others.items() if other is not None}
        curves = {"posterior": posterior}
        return [density_chart(title, quantity, curves, guides, pieces, interval_name(options))]

    def under(other: Any) -> tuple[Mapping[str, Cell], str]:
        found = summary_values(one_quantity(updated(other).posterior), options)
        shown = {k: v for k, v in found.items() if k in ("mean", "lower", "upper") or k[:2] == "p_"}
        width = values["upper"] - values["lower"]
        moved = estimate_conclusion(found["median"], values["median"], width)
        return shown, listed(tail_conclusion(shown)) or moved

    report = Report(
        title=title,
        inputs=observed.inputs
        | ({} if predict is None else {"predict": predict})
        | {"prior": str(prior), **asked_about(options)},
        values={"posterior": None if numerically else str(update.posterior), **values}
        | observed.values,
        labels=_LABELS | (no_formula if numerically else {}) | summary_labels(options),
        tables={"intervals": intervals_table(posterior, pieces)}
        | components_table(update.posterior),
        meaning=" ".join([*answers, region_sentence(quantity, pieces, options.level)]),
        bounds=bounds_of(posterior.support) | ({"mle": likelihood.support} if likelihood else {}),
        notes=prior_notes(proper, posterior, likelihood) + mode_notes(posterior, values),
        steps=steps,
        figures=figures,
        robustness=lambda: under_priors(other_priors(prior, references), under),
    )
    report = with_one_rate_checked(
        report, observed.dispersion, options, observed.column, observed.doubts
    )
    if predict is None:
        return report
    if isinstance(data, Binomial):
        future = future_successes(update.posterior, int(predict))
        return _with_prediction(report, "successes", future, options)
    return _with_prediction(report, "events", future_events(update.posterior, predict), options)
