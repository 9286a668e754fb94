"""Small models with priors that owe nothing to the data, and data drawn from those priors."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from scipy import stats

from bayescli.core.distributions import Gamma, LogNormal, Normal, StudentT, Uniform
from bayescli.core.models.engines.sampled import fit
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.model import Model, PredictorLayout
from bayescli.core.models.sample import Inputs
from bayescli.core.models.terms.base import Covariates, Declaration
from bayescli.core.models.terms.functions.gp_1 import Curve
from bayescli.core.models.terms.functions.strata import Strata
from bayescli.core.models.terms.grouping import Grouping
from bayescli.core.sampling import Run

SCALE = 0.6  # of the priors on the effects
RANKS = ("a", "b", "c", "d")
DESIGN = SimpleNamespace(
    column_names=("Intercept", "x"), to_reported=np.eye(2), has_intercept=True, constant_columns=[0]
)
# In place of the defaults that take their scale from the data, or whose tails are too long to rank.
PRIORS = {"sigma": LogNormal(-0.5, 0.4), "shape": LogNormal(0.7, 0.5)}
PRIORS |= {"precision": LogNormal(2, 0.5), "shift": Uniform(0, 0.25)}


def family_of(name):
    """With labels, if it needs any."""
    return replace(FAMILIES[name], labels=RANKS) if FAMILIES[name].labelled else FAMILIES[name]


def model_of(outcomes, x, groups=(), curve=None, priors=None):
    """`groups` has each factor's codes, and the names of its columns in correlated sets."""
    columns, declared, read = {"Intercept": np.ones(len(x)), "x": x}, [], []
    for number, (codes, sets) in enumerate(groups):
        declared.append(Declaration(Grouping, f"g{number}", sets, codes.max() + 1))
        read.append(Covariates(codes, np.array([columns[n] for names in sets for n in names])))
    if curve is not None:
        declared.append(Declaration(Curve, "gp(t)", [["t"]]))
        read.append(Covariates(np.zeros(len(x), int), curve[None]))
    if outcomes.family.has_baseline:
        declared.append(Declaration(Strata, "strata()", [[]]))
        read.append(Covariates(np.zeros(len(x), int), np.zeros((0, len(x)))))
    inputs = Inputs(np.column_stack([*columns.values()]), np.zeros(len(x)), read)
    others = outcomes.family.location_names[1:]
    layouts = [PredictorLayout(DESIGN, declared, name) for name in ("", *others)]
    model = Model.weak(outcomes, replace(inputs, further=[inputs] * len(others)), layouts)
    chosen = {name: Normal(0, 1.5) for name in model.names if name.startswith("cut")}
    chosen |= {name: Gamma(1, 1 / SCALE) for name in model.names if name.startswith("sd(")}
    for name in model.coefficient_names:
        chosen[name] = Normal(0.5 * name.endswith("Intercept"), SCALE)
    return model.under(chosen | PRIORS | (priors or {}))


def prior_constants(family, rng, count):
    """Draws of a family's auxiliaries under the priors of `model_of`, (count, auxiliaries)."""
    y = np.arange(2.0) if family.support.discrete else np.array([0.25, 0.5])
    parameters = model_of(Outcomes(family, y), np.arange(2.0)).constants.parameters
    draws = np.zeros((count, len(parameters)))
    for column, each in zip(draws.T, parameters, strict=True):
        areas = rng.uniform(each.prior.cdf(each.lower), each.prior.cdf(each.upper), count)
        column[:] = each.prior.quantile(areas) ** (1 / each.power)
    return np.sort(draws) if family.absorbs_intercept else draws


def _group_effects(rng, codes, sets, x):
    """The parameters in the order of a result, and the effects' part of eta."""
    parameters, eta = [], 0
    for names in sets:
        sds = rng.exponential(SCALE, len(names))
        correlation = np.eye(len(names))
        if names[1:]:
            correlation[0, 1] = correlation[1, 0] = 2 * rng.beta(2, 2) - 1
        effects = rng.multivariate_normal(0 * sds, correlation, codes.max() + 1) * sds
        columns = [x if name == "x" else 1 for name in names]
        eta = eta + sum(own[codes] * c for own, c in zip(effects.T, columns, strict=True))
        parameters += [*sds, *correlation[0, 1:]]
    return parameters, eta


def _response(family, rng, eta, further, second):
    """Censoring times are independent of the response, as the likelihood assumes."""
    size = {"trials": np.full(len(eta), 3.0), "se": rng.uniform(0.3, 1, len(eta))}.get(second)
    if family.has_baseline:  # in whole units, so that most times are tied
        y, ends = np.ceil(3 * rng.exponential(np.exp(-eta)) ** 2), rng.integers(2, 12, len(eta))
        return Outcomes(family, np.minimum(y, ends), 1.0 * (y <= ends))
    arguments = [np.reshape(value, (1, -1)) for value in further]
    y = Outcomes(family, 0 * eta, size).draw(rng, eta[None], *arguments)[0]
    if second == "event":
        ends = rng.lognormal(1, 1, len(y))
        y, size = np.minimum(y, ends), 1.0 * (y < ends)
    return Outcomes(family, y, size)


def _linear_predictor(family, rng, x, groups, heavy):
    """Its coefficients, its parameters, and its values."""
    slope = SCALE * (rng.standard_t(3) if heavy else rng.normal())
    intercept = [] if family.absorbs_intercept else [rng.normal(0.5, SCALE)]
    parameters, eta = [], sum(intercept) + slope * x
    for codes, sets in groups:
        more, part = _group_effects(rng, codes, sets, x)
        parameters, eta = parameters + more, eta + part
    return [*intercept, slope], parameters, eta


def simulated(family, rng, *, terms=(), second=None, curve=False, heavy=False, rows=30):
    """A model of simulated data, and the truth. Each of `terms` has its levels and its sets."""
    family = family_of(family).given_size() if second else family_of(family)
    x = stats.zscore(rng.normal(size=rows), ddof=1) + (
        0.7 if any(s[0][1:] for _, s in terms) else 0
    )
    groups = [(rng.permutation(rows) % levels, sets) for levels, sets in terms]
    each = (_linear_predictor(family, rng, x, groups, heavy) for _ in family.location_names or [""])
    coefficients, parameters, (eta, *others) = zip(*each, strict=True)
    truth = [value for values in (*coefficients, *parameters) for value in values]
    t = np.linspace(0, 1, rows) if curve else None
    if curve:
        sd, length = rng.exponential(SCALE), rng.lognormal(np.log(1 / 4), 0.75)
        covariance = sd**2 * np.exp(-((t[:, None] - t) ** 2) / 2 / length**2)
        truth, eta = [*truth, sd, length], eta + rng.multivariate_normal(0 * t, covariance)
    further = [*prior_constants(family, rng, 1)[0]]
    priors = {"x": StudentT(3, 0, SCALE)} if heavy else {}
    model = model_of(_response(family, rng, eta, others + further, second), x, groups, t, priors)
    return model, np.array(truth + further)


def calibrated(family, rng, *, wrong_by=1.0, **design):
    """The truth and the draws, as `benchmarks.calibration` ranks them."""
    model, truth = simulated(family, rng, **design)
    run = Run(chains=16, seed=int(rng.integers(2**32)), until_enough=True)
    draws = fit(model.widened(wrong_by), run).mixed.pooled
    return truth, draws[np.linspace(0, len(draws) - 1, 400).astype(int)]
