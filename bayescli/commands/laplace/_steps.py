"""The working, for --explain."""

from collections.abc import Mapping

import numpy as np

from bayescli.commands.common.coefficients import meaning
from bayescli.commands.common.sampled import sampler_step
from bayescli.commands.laplace._analysis import Analysis
from bayescli.commands.laplace._notes import MOST_KHAT
from bayescli.core.arrays import Array
from bayescli.core.glm import IndependentPrior, LaplaceFit
from bayescli.phrases import counted, from_log, number

_CHANCES = {"logistic": "1 / (1 + exp(-eta))", "probit": "Phi(eta), the normal area below eta"}
_MULTIPLIED = {"logistic": "odds", "poisson": "rate"}


def _likelihood(analysis: Analysis) -> str:
    data, design = analysis.fit.data, analysis.design
    total = data.outcomes.y.sum()
    if analysis.family == "poisson":
        scale = "" if analysis.size is None else f"{analysis.size} x "
        model = f"the count is Poisson with the mean {scale}exp(eta)"
        seen = counted(total, "event")
    else:
        event = "a trial succeeds"
        if design.positive is not None:
            event = f"{design.response_name} is {design.positive}"
        model = f"{event} with the probability {_CHANCES[analysis.family]}"
        seen = f"{int(total):,} in {counted(data.outcomes.sizes.sum(), 'trial')}"
    return (
        f"Likelihood: in each of {counted(data.n, 'row')}, {model}, where eta is the sum of each "
        f"coefficient times its column. The data have {seen}."
    )


def _prior(analysis: Analysis) -> str:
    prior = analysis.fit.prior
    if prior is None:
        return "Prior: flat, so the mode is the maximum likelihood estimate, with no evidence."
    if isinstance(prior, IndependentPrior) and prior.standardize:
        at_means = ", and the intercept is eta at their means" * analysis.design.has_intercept
        return (
            f"Prior: {analysis.prior_text}. Scaled slopes are those of columns divided by their "
            f"sample sd{at_means}. The table is in the data's own units."
        )
    return f"Prior: {analysis.prior_text}, in the data's own units."


def _evidence(fit: LaplaceFit) -> str:
    return (
        f"Evidence: its log is about the log-likelihood, {number(fit.loglik, 6)}, plus the log of "
        "the prior's density at the mode times the posterior's volume, "
        f"{number(fit.log_evidence - fit.loglik, 6)}, which gives {number(fit.log_evidence, 6)}. "
        "Binomial coefficients and factorials are included, as in R; some books leave them out."
    )


def _reading(analysis: Analysis, columns: Mapping[str, Array]) -> str:
    first = int(analysis.design.has_intercept)
    if first == len(columns["term"]):
        chance = analysis.fit.data.family.response(columns["mean"])[0]
        kind = "rate" if analysis.family == "poisson" else "probability"
        return f"Reading: the intercept stands for a {kind} of {number(chance)}."
    place = first + int(np.argmax(abs(columns["mean"] / columns["sd"])[first:]))
    term, mean = columns["term"][place], columns["mean"][place]
    effect = f"adds {number(mean)} to the z-score"
    if analysis.family in _MULTIPLIED:
        ratio = f"exp({number(mean)}) = {from_log(mean)}"
        effect = f"multiplies the {_MULTIPLIED[analysis.family]} by {ratio}"
    return f"Reading: one more unit of {term}, with the other columns held still, {effect}."


def steps(analysis: Analysis, columns: Mapping[str, Array], khat: float) -> list[str]:
    """Likelihood, prior, posterior, check, evidence and conclusion."""
    fit, sample = analysis.fit, analysis.sample
    peak = (
        f"Posterior: Newton's method finds the mode, with log-likelihood {number(fit.loglik, 6)}."
    )
    if sample is None:
        posterior = [
            f"{peak} A normal distribution with the same curvature stands in for the posterior, so "
            "mean is the mode, and sd comes from the observed Hessian (R's glm uses the expected "
            "one, which differs for probit).",
            f"Check: the ratios of the posterior to that normal, at draws from it, have the Pareto "
            f"tail index khat = {number(khat, 3)}. Above {MOST_KHAT}, use --mcmc.",
        ]
    else:
        posterior = [
            f"{peak} Hamiltonian Monte Carlo starts from the normal approximation there, and draws "
            "from the posterior itself. The table summarises those draws.",
            sampler_step(sample.chains),
        ]
    return [
        _likelihood(analysis),
        _prior(analysis),
        *posterior,
        *([] if fit.prior is None else [_evidence(fit)]),
        _reading(analysis, columns),
        f"Conclusion: t{meaning(columns, analysis.options)[1:]} A credible interval holds the "
        "coefficient with that probability, given the model; a confidence interval does not.",
    ]
