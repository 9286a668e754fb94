"""The working, for --explain."""

from bayescli.commands.common.models.fitted import Coefficients
from bayescli.commands.common.models.steps import likelihood_step, reading_step
from bayescli.commands.common.models.summaries import conclusion_step
from bayescli.commands.common.sampled import sampler_step
from bayescli.core.models.engines.laplace import LaplacePosterior
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.sampling.pareto import UNRELIABLE
from bayescli.inputs.formulas.frame import Frame
from bayescli.options.laplace import LaplaceOptions
from bayescli.phrases import number


def _prior(frame: Frame, text: str, options: LaplaceOptions) -> str:
    if options.prior == "flat":
        return "Prior: flat, so the mode is the maximum likelihood estimate, with no evidence."
    if options.prior_cov is None and not options.no_standardize:
        at_means = ", and the intercept is eta at their means" if frame.design.has_intercept else ""
        return (
            f"Prior: {text}. Scaled slopes are those of columns divided by their "
            f"sample sd{at_means}. Products and powers are of centred columns. "
            "The table is in the data's own units."
        )
    return f"Prior: {text}, in the data's own units."


def _evidence(fit: LaplacePosterior) -> str:
    return (
        f"Evidence: its log is about the log-likelihood, {number(fit.loglik, 6)}, plus the log of "
        "the prior's density at the mode times the posterior's volume, "
        f"{number(fit.log_evidence - fit.loglik, 6)}, which gives {number(fit.log_evidence, 6)}. "
        "Binomial coefficients and factorials are included, as in R; some books leave them out."
    )


def steps(
    frame: Frame,
    fit: LaplacePosterior,
    sampled: SampledPosterior | None,
    prior: str,
    khat: float,
    is_skewed: bool,
    options: LaplaceOptions,
    columns: Coefficients,
) -> list[str]:
    """Likelihood, prior, posterior, check, evidence and conclusion."""
    peak = (
        f"Posterior: Newton's method finds the mode, with log-likelihood {number(fit.loglik, 6)}."
    )
    if sampled is None:
        ends = "Its intervals end close to the posterior's own."
        if is_skewed:
            ends = "Its intervals are off, as the note says."
        method = [
            f"{peak} A normal distribution with the same curvature stands in for the posterior, so "
            "mean is the mode, and sd comes from the observed Hessian (R's glm uses the expected "
            "one, which differs for probit).",
            f"Check: the ratios of the posterior to that normal, at draws from it, have the Pareto "
            f"tail index khat = {number(khat, 3)}, which is "
            f"{'too high' if khat > UNRELIABLE else 'good'}, the limit being {UNRELIABLE}. {ends}",
        ]
    else:
        method = [
            f"{peak} Hamiltonian Monte Carlo starts from the normal approximation there, and draws "
            "from the posterior itself. The table summarises those draws.",
            sampler_step(sampled.mixed),
        ]
    return [
        likelihood_step(frame, fit.model.outcomes),
        _prior(frame, prior, options),
        *method,
        *([] if options.prior == "flat" else [_evidence(fit)]),
        reading_step(frame, columns),
        f"{conclusion_step(columns, options)} A credible interval holds the coefficient with that "
        "probability, given the model; a confidence interval does not.",
    ]
