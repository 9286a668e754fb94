"""From options and a table to a fitted model."""

from dataclasses import dataclass, replace

import numpy as np

from bayescli.commands.common.coefficients import coefficient_columns
from bayescli.commands.common.glm_data import glm_data
from bayescli.commands.common.sampled import sampled_columns, watched_run
from bayescli.core.arrays import Array
from bayescli.core.distributions import Normal
from bayescli.core.glm import (
    CovariancePrior,
    GlmData,
    GlmPrior,
    IndependentPrior,
    LaplaceFit,
    SampledFit,
    fit_laplace,
    sample_posterior,
)
from bayescli.core.predictors import GlmFamily, GlmPredictor
from bayescli.core.sampling import Run
from bayescli.inputs.covariances import read_covariance
from bayescli.inputs.formulas import Design, build_designs, parse_formula
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.source import Integers
from bayescli.options.laplace import LaplaceOptions
from bayescli.phrases import number

_WIDTHS = ("prior_sd", "intercept_sd", "no_standardize")


@dataclass(frozen=True)
class Analysis:
    """A model, its rows and its posterior. `size` is the column of trials or exposures."""

    family: GlmFamily
    options: LaplaceOptions
    table: Table
    design: Design
    size: str | None
    rows: list[Integers]
    fit: LaplaceFit
    sample: SampledFit | None

    def under(self, prior: GlmPrior) -> "Analysis":
        """The same analysis with another prior."""
        fit, sample = _fitted(self.fit.data, prior, self.options)
        return replace(self, fit=fit, sample=sample)

    def columns(self) -> dict[str, Array]:
        """The table `coefficients`."""
        names = self.design.column_names
        if self.sample is not None:
            return sampled_columns(self.sample.chains, len(names), self.options)
        return coefficient_columns(names, Normal(self.fit.mean, self.fit.sd), self.options)

    @property
    def covariance(self) -> Array:
        """Of the coefficients."""
        if self.sample is None:
            return self.fit.covariance
        return np.atleast_2d(np.cov(self.sample.chains.pooled.T))

    @property
    def predictor(self) -> GlmPredictor:
        """The posterior, for rows of the design's working matrix."""
        fit, centres, scales = self.fit, self.fit.data.centres, self.fit.data.scales
        if self.sample is not None:
            return GlmPredictor.of_draws(self.sample.working / scales, centres, self.family)
        root = fit.spread / scales[:, None]
        return GlmPredictor.of(fit.working / scales, root, centres, self.family)

    @property
    def prior_text(self) -> str:
        """The prior, in a few words."""
        prior = self.fit.prior
        if prior is None:
            return "flat"
        if isinstance(prior, CovariancePrior):
            return f"normal, with the covariance in {self.options.prior_cov}"
        slopes = (
            f"{'scaled' if prior.standardize else 'raw'} slopes normal(0,{number(prior.slope_sd)})"
        )
        intercept = f", intercept normal(0,{number(prior.intercept_sd)})"
        return slopes + intercept * self.design.has_intercept


def _refuse_unused(options: LaplaceOptions, size: str | None) -> None:
    if not options.mcmc:
        options.forbid("draws", "chains", "draws_file", when="without --mcmc")
    if options.prior == "flat":
        options.forbid(*_WIDTHS, "prior_cov", when="with --prior flat")
    if options.prior_cov is not None:
        options.forbid(*_WIDTHS, when="with --prior-cov")
    if options.by is not None:
        options.forbid("save", "draws_file", when="with --by")
    if size is not None:
        options.forbid("positive", when="with --trials, as the response is then a count")


def _prior(options: LaplaceOptions, design: Design, sources: Sources) -> GlmPrior:
    if not design.has_intercept:
        options.forbid("intercept_sd", when="in a model with no intercept")
    if options.prior == "flat":
        return None
    if options.prior_cov is not None:
        table = sources.other_table(options.prior_cov, "--prior-cov")
        return CovariancePrior(read_covariance(table, design.column_names))
    return IndependentPrior(options.prior_sd, options.intercept_sd, not options.no_standardize)


def _fitted(
    data: GlmData, prior: GlmPrior, options: LaplaceOptions
) -> tuple[LaplaceFit, SampledFit | None]:
    fit = fit_laplace(data, prior)
    if not options.mcmc:
        return fit, None
    with watched_run(options) as run:
        return fit, sample_posterior(fit, run)


def analyse(
    family: GlmFamily,
    options: LaplaceOptions,
    sources: Sources,
    size: str | None,
    positive: str | None,
) -> Analysis:
    """Read the table once, and fit."""
    _refuse_unused(options, size)
    formula, table = parse_formula(options.formula), sources.table()
    if size is not None:
        size = table.column(size, "--exposure" if family == "poisson" else "--trials")
    [design] = build_designs(
        [formula],
        table,
        exclude=[] if size is None else [size],
        binary_response=family != "poisson" and size is None,
        positive=positive,
    )
    if options.mcmc:
        Run(options.draws, options.chains).require_feasible(len(design.column_names))
    prior, rows = _prior(options, design, sources), list[Integers]()
    data = glm_data(design, table, family, size, rows if options.diagnostics else None)
    return Analysis(family, options, table, design, size, rows, *_fitted(data, prior, options))
