"""Small models with priors that owe nothing to the data, and data drawn from those priors."""

import numpy as np
from scipy import stats

from bayescli.core.distributions import LogNormal, Normal, StudentT
from bayescli.core.models.engines.sampled import sample_model
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.model import Model
from bayescli.core.models.terms import Curve, Fixed, Grouping
from bayescli.core.sampling import Run

SCALE = 0.6  # of the priors on the effects
RANKS = ("a", "b", "c", "d")
SIGMA = LogNormal(-0.5, 0.4)


def model_of(outcomes, x, groups=(), curve=None, priors=None):
    """`groups` has each factor's codes, and the names of its columns in correlated sets."""
    ones = np.ones(len(x))
    columns = {"Intercept": ones, "x": x}
    fixed = Fixed.weak(np.column_stack([ones, x]), tuple(columns), np.eye(2), ones, (0, 1), True)
    groupings = []
    for number, (codes, sets) in enumerate(groups):
        varying = np.array([columns[name] for names in sets for name in names])
        groupings.append(
            Grouping.of(f"g{number}", codes, codes.max() + 1, varying, sets, ones, SCALE)
        )
    model = Model(
        outcomes,
        outcomes.parameters(),
        0 * ones,
        ones,
        fixed.without_intercept() if outcomes.kind == "rank" else fixed,
        tuple(groupings),
        () if curve is None else (Curve.of("gp(t)", curve, SCALE),),
    )
    cuts = {name: Normal(0, 1.5) for name in model.further.names if name.startswith("cut")}
    own = {"Intercept": Normal(0.5, SCALE), "x": Normal(0, SCALE), "sigma": SIGMA}
    return model.under(own | cuts | (priors or {}))


def _further(family, rng, known_errors):
    sigma = rng.lognormal(-0.5, 0.4)
    df = stats.gamma.isf(rng.random() * stats.gamma.sf(1, 2, scale=10), 2, scale=10)
    return {
        "gaussian": [] if known_errors else [sigma],
        "student": [sigma, df],
        "lognormal": [sigma],
        "gamma": [rng.lognormal(1, 0.5)],
        "weibull": [rng.lognormal(0, 0.5)],
        "negative-binomial": [rng.exponential() ** -2],
        "ordinal": np.sort(rng.normal(0, 1.5, len(RANKS) - 1)).tolist(),
    }.get(family, [])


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
    kind, labels = FAMILIES[family], RANKS if family == "ordinal" else ()
    size = {"trials": np.full(len(eta), 3.0), "se": rng.uniform(0.3, 1, len(eta))}.get(second)
    arguments = [np.full((1, 1), value) for value in further]
    y = kind(0 * eta, size, labels).draw(rng, eta[None], *arguments)[0]
    if second == "event":
        ends = rng.lognormal(1, 1, len(y))
        y, size = np.minimum(y, ends), 1.0 * (y < ends)
    return kind(y, size, labels)


def simulated(family, rng, *, terms=(), second=None, curve=False, heavy=False, rows=30):
    """A model of simulated data, and the truth. Each of `terms` has its levels and its sets."""
    x = stats.zscore(rng.normal(size=rows), ddof=1) + (
        0.7 if any(s[0][1:] for _, s in terms) else 0
    )
    slope = SCALE * (rng.standard_t(3) if heavy else rng.normal())
    truth = [slope] if family == "ordinal" else [rng.normal(0.5, SCALE), slope]
    eta = slope * x + (0 if family == "ordinal" else truth[0])
    groups = [(rng.permutation(rows) % levels, sets) for levels, sets in terms]
    for codes, sets in groups:
        parameters, part = _group_effects(rng, codes, sets, x)
        truth, eta = truth + parameters, eta + part
    t = np.linspace(0, 1, rows) if curve else None
    if curve:
        sd, length = rng.exponential(SCALE), rng.lognormal(np.log(1 / 4), 0.75)
        covariance = sd**2 * np.exp(-((t[:, None] - t) ** 2) / 2 / length**2)
        truth, eta = [*truth, sd, length], eta + rng.multivariate_normal(0 * t, covariance)
    further = _further(family, rng, second == "se")
    priors = {"x": StudentT(3, 0, SCALE)} if heavy else {}
    shapes = {"gamma": LogNormal(1, 0.5), "weibull": LogNormal(0, 0.5)}
    priors |= {"shape": shapes[family]} if family in shapes else {}
    model = model_of(_response(family, rng, eta, further, second), x, groups, t, priors)
    return model, np.array(truth + further)


def calibrated(family, rng, *, wrong_by=1.0, **design):
    """The truth and the draws, as `benchmarks.calibration` ranks them."""
    model, truth = simulated(family, rng, **design)
    run = Run(chains=16, seed=int(rng.integers(2**32)), until_enough=True)
    draws = sample_model(model.widened(wrong_by), run).mixed.pooled
    return truth, draws[np.linspace(0, len(draws) - 1, 400).astype(int)]
