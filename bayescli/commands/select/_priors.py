"""The priors of `select`: the one asked for, and those that `--robustness` tries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from bayescli.commands.common.candidates import Candidate
from bayescli.commands.common.normal_prior import normal_prior
from bayescli.commands.common.other_priors import WIDTHS
from bayescli.core.arrays import Array
from bayescli.core.models.priors import IndependentPrior, NormalPrior
from bayescli.core.selection.space import ModelPrior
from bayescli.core.selection.subsets import GlmSubsets, GPrior, LinearSubsets, RidgePrior, Subsets
from bayescli.errors import UsageError
from bayescli.inputs.sources import Sources
from bayescli.options.selection import Select
from bayescli.phrases import listed, number

OnCoefficients: TypeAlias = GPrior | RidgePrior | NormalPrior | IndependentPrior


def _briefly(values: Array) -> str:
    return listed(map(number, values if np.ptp(values) else values[:1]), most=6)


@dataclass(frozen=True)
class Priors:
    """On the coefficients and on the models. A normal prior runs over the coefficients `names`."""

    coefficients: OnCoefficients
    models: ModelPrior
    names: Sequence[str]
    options: Select

    def __str__(self) -> str:
        prior = self.coefficients
        if isinstance(prior, GPrior):
            return f"g-prior, g = {number(prior.g)}"
        if isinstance(prior, NormalPrior):
            sds = np.sqrt(prior.covariance.diagonal())
            return f"normal, mean {_briefly(prior.mean)}, sd {_briefly(sds)}"
        raw = "" if prior.standardize else ", on raw columns"
        if isinstance(prior, IndependentPrior):
            return (
                f"normal, sd {number(prior.slope_sd)} (intercept {number(prior.intercept_sd)}){raw}"
            )
        strength = f"by {prior.hyper}" if prior.lambda_ is None else f"= {number(prior.lambda_)}"
        return f"ridge, lambda {strength}{raw}"

    @property
    def flat_intercept(self) -> bool:
        """Whether the intercept's prior is improper."""
        return isinstance(self.coefficients, GPrior | RidgePrior)

    @property
    def proper(self) -> bool:
        """Whether the evidence itself exists, and not only its ratios."""
        known_noise = self.options.family != "gaussian" or self.options.sigma is not None
        return known_noise and not self.flat_intercept

    def on(self, model: Candidate) -> Subsets:
        """The model's rows under these priors."""
        prior = self.coefficients
        if isinstance(prior, NormalPrior):
            prior = prior.marginal(np.array([*map(self.names.index, model.design.column_names)]))
        if isinstance(prior, IndependentPrior) or (
            isinstance(prior, NormalPrior) and model.family != "gaussian"
        ):
            return GlmSubsets(model.model, prior)
        rows = partial(model.frame.matrices, model.table)
        return LinearSubsets(model.summary, prior, self.options.sigma, rows)

    def others(self, n: int) -> dict[str, "Priors"]:
        """Narrower and wider priors, references, and the other prior on models."""
        given = self.coefficients
        tried = {case: given.widened(factor) for case, factor in WIDTHS.items()}
        if self.flat_intercept:
            tried["unit-information"] = GPrior(n)
        elif self.options.family != "gaussian":
            tried["default"] = IndependentPrior()
        others = {name: replace(self, coefficients=prior) for name, prior in tried.items()}
        others = {name: other for name, other in others.items() if str(other) != str(self)}
        models: ModelPrior = "uniform" if self.models != "uniform" else "beta-binomial"
        return others | {f"{models} model": replace(self, models=models)}


def refuse_foreign(options: Select) -> None:
    """Refuse the settings of another family or prior, before any row is read."""
    if options.family == "gaussian":
        options.forbid("intercept_sd", when="with --family gaussian")
        options.refuse_foreign(options.prior or "g")
        return
    when = f"with --family {options.family}"
    if options.prior not in (None, "normal"):
        raise UsageError(f"--prior {options.prior} cannot be used {when}. Use --prior-sd X.")
    options.forbid("lambda_", "hyper", "g", "sigma", "prior_mean", when=when)
    if options.prior_cov is not None:
        options.forbid("prior_sd", "intercept_sd", "no_standardize", when="with --prior-cov")
    if options.prior_sd and (options.prior_sd.names or options.prior_sd.values[1:]):
        raise UsageError(f"--prior-sd takes one number {when}. For more, use --prior-cov FILE.")


def is_standardized(options: Select) -> bool:
    """Whether the prior is on columns that are centred and scaled."""
    scaled = options.prior == "ridge" or (options.family != "gaussian" and not options.prior_cov)
    return scaled and not options.no_standardize


def chosen_priors(options: Select, models: Sequence[Candidate], sources: Sources) -> Priors:
    """What the options ask for."""
    names = tuple(dict.fromkeys(name for model in models for name in model.design.column_names))
    standardize = not options.no_standardize
    prior: OnCoefficients
    if options.family != "gaussian" and options.prior_cov is None:
        slope_sd = options.prior_sd.values[0] if options.prior_sd else IndependentPrior.slope_sd
        prior = IndependentPrior(slope_sd, options.intercept_sd, standardize)
    elif options.family != "gaussian" or options.prior == "normal":
        mean, root = normal_prior(options, names, sources)
        prior = NormalPrior(mean, root @ root.T)
    elif options.prior == "ridge":
        prior = RidgePrior(options.lambda_, options.hyper, standardize)
    else:
        prior = GPrior(options.g or models[0].n)
    return Priors(prior, options.model_prior, names, options)
