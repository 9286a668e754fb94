"""Simulation-based calibration of the samplers. Exits 1 if one of them fails.

Parameters are drawn from the prior, and data from them. If a sampler is right, each parameter's
rank among the posterior draws is uniform (Talts et al., 2018).
"""

import argparse
import sys
from functools import partial

import numpy as np
from scipy import stats

from bayescli.core.linear import Summary
from bayescli.core.linear.lasso import fit_lasso
from bayescli.core.models.engines import sampled
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.model import Model
from bayescli.core.models.priors import IndependentPrior
from bayescli.core.sampling import Run
from benchmarks.synthetic_models import calibrated

FALSE_ALARMS = 0.001  # the chance that a right sampler fails on one model
DRAWS, STRIDE = 400, 4


def predictors(rng, rows, slopes):
    """Standardised and correlated columns, after one of ones."""
    x = rng.normal(size=(rows, slopes)) + rng.normal(size=(rows, 1))
    return np.column_stack([np.ones(rows), (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)])


def short_run(rng):
    return Run(DRAWS, seed=int(rng.integers(2**32)))


def glm(family, rng, *, rows=12, trials=None, sd=1.5, assumed_sd=None):
    """The truth and the draws for one small data set, whose posterior is usually skewed."""
    x = predictors(rng, rows, 2)
    truth = rng.normal(0, sd, 3)
    response = FAMILIES[family].link.inverse(x @ truth)
    y = rng.poisson(response) if family == "poisson" else rng.binomial(trials or 1, response)
    outcomes = Outcomes(FAMILIES[family], 1.0 * y, trials and np.full(rows, float(trials)))
    model = IndependentPrior(assumed_sd or sd, assumed_sd or sd).on(Model.plain(outcomes, x))
    points = np.vstack([truth, sampled.fit(model, short_run(rng)).chains.pooled])
    # The log-likelihood's rank catches a sampler that ignores the data.
    points = np.column_stack([points, model.outcomes.log(points @ x.T).sum(axis=1)])
    return points[0], points[1:]


def lasso(rng, *, rows=12, slopes=3, lambda_=None, sigma=None):
    """The flat priors are invariant, so that any fixed intercept and sigma calibrate too."""
    x, noise = predictors(rng, rows, slopes), sigma or 2.0
    strength = lambda_ or rng.exponential() / rng.exponential()
    truth = np.append(5.0, rng.laplace(0, noise / strength, slopes))
    y = rng.normal(x @ truth, noise)
    fit = fit_lasso(Summary.of(x, y), short_run(rng), lambda_=lambda_, sigma=sigma)
    sampled = [noise] * (sigma is None) + [strength] * (lambda_ is None)
    points = np.vstack([np.append(truth, sampled), fit.chains.pooled])
    misfit = ((y - points[:, : slopes + 1] @ x.T) ** 2).sum(axis=1)
    points = np.column_stack([points, misfit])
    return points[0], points[1:]


MODELS = {
    "logistic": partial(glm, "logistic", sd=2.5),
    "logistic, grouped": partial(glm, "logistic", trials=10),
    "probit": partial(glm, "probit"),
    "poisson": partial(glm, "poisson"),
    "lasso": lasso,
    "lasso, lambda fixed": partial(lasso, lambda_=1.5),
    "lasso, sigma known": partial(lasso, sigma=0.5),
    "lasso, more columns than rows": partial(lasso, rows=6, slopes=10),
}
_INTERCEPTS = [(6, [["Intercept"]])]
# Each takes a few tenths of a second, and so gets a fifth of the repeats.
MULTILEVEL = {
    f"{name} + (1|g)": partial(calibrated, name, terms=_INTERCEPTS) for name in FAMILIES
} | {
    "trials + (1|g)": partial(calibrated, "logistic", terms=_INTERCEPTS, second="trials"),
    "beta-binomial trials": partial(calibrated, "beta-binomial", second="trials"),
    "known errors + (1|row)": partial(
        calibrated, "gaussian", terms=[(12, [["Intercept"]])], second="se", rows=12
    ),
    "censored lognormal": partial(calibrated, "lognormal", second="event"),
    "censored weibull": partial(calibrated, "weibull", second="event"),
    "gaussian + (x|g)": partial(calibrated, "gaussian", terms=[(6, [["Intercept", "x"]])]),
    "poisson + (x|g)": partial(calibrated, "poisson", terms=[(6, [["Intercept", "x"]])]),
    "gaussian + (x||g) + (1|h)": partial(
        calibrated, "gaussian", terms=[(6, [["Intercept"], ["x"]]), (4, [["Intercept"]])]
    ),
    "gaussian + gp(t)": partial(calibrated, "gaussian", curve=True),
    "a t prior": partial(calibrated, "logistic", heavy=True),
}


def ranks(model, repeats, seed):
    """Each quantity's rank in each repeat, spread evenly over 0 to 1."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(repeats):
        truth, draws = model(rng)
        spaced = draws[::STRIDE]
        found.append(((spaced < truth).sum(axis=0) + rng.random(len(truth))) / (len(spaced) + 1))
    return np.array(found)


def p_value(shares):
    """Against a shift and against a wrong width, corrected for the number of tests."""
    both = np.hstack([shares, np.abs(2 * shares - 1)])
    return min(1.0, both.shape[1] * stats.ks_1samp(both, stats.uniform.cdf).pvalue.min())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("words", nargs="*", help="only the models whose names hold one of these")
    options = parser.parse_args()
    print(f"{'model':32}{'95% intervals cover':>20}{'p':>8}")
    failed = False
    for name, model in (MODELS | MULTILEVEL).items():
        if options.words and not any(word in name for word in options.words):
            continue
        shares = ranks(model, options.repeats // (5 if name in MULTILEVEL else 1), options.seed)
        p, covered = p_value(shares), (np.abs(shares - 0.5) < 0.475).mean()
        failed |= p < FALSE_ALARMS
        print(
            f"{name:32}{covered:20.1%}{p:8.3f}{'  FAILED' if p < FALSE_ALARMS else ''}", flush=True
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
