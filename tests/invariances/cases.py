"""One synthetic study, and a line for every command and family that reads it.

A new command or family needs a `Case` here, and every test in this folder then runs it.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

# Errors allowed, as shares of the answer's interval or else of the answer. Two runs of 1,000
# effective draws differ by about 0.012 of an interval, and two of random folds by 0.03 of a score.
EXACT, WEAK, SAMPLED, FOLDED = 1e-6, 0.02, 0.06, 0.1
INTERACTION = 0.6


def study(seed, size=120, interaction=INTERACTION):
    """Responses of every kind, with eta = 0.3 x + arm B's (0.4 + `interaction` x)."""
    rng = np.random.default_rng(seed)
    x, treated, site = rng.normal(size=size), np.arange(size) % 2, rng.integers(8, size=size)
    eta = 0.3 * x + treated * (0.4 + interaction * x)
    lifetime, end = np.exp(eta) * rng.weibull(2, size), rng.uniform(1, 4, size)
    rows = pd.DataFrame({"arm": np.where(treated, "B", "A"), "x": x, "site": site, "n": 8})
    return rows.assign(
        y=eta + rng.normal(size=size),
        clustered=eta + rng.normal(size=8)[site] + rng.normal(size=size),
        se=rng.uniform(0.8, 1.2, size),
        amount=np.exp(eta) * rng.gamma(4, 1 / 4, size),
        count=rng.poisson(3 * np.exp(eta)),
        ok=rng.binomial(1, expit(eta)),
        hits=rng.binomial(8, expit(eta)),
        share=rng.beta(10 * expit(eta), 10 * expit(-eta)),
        grade=np.digitize(eta + rng.logistic(size=size), [-1, 0.3, 1.5]),
        time=np.minimum(lifetime, end),
        ended=1 * (lifetime < end),
        guess=1 * (eta > 0.2),
        weight=rng.integers(1, 4, size),
        turn=np.arange(size),
    )


@dataclass(frozen=True)
class Case:
    """A command, its answer, and how that must respond to changes that do not matter.

    `answer` is a key, or `table.key` for that table's last row. `shifts` are the columns whose zero
    is arbitrary. Rescaling the columns of `powers` multiplies the answer by those powers of
    their factors. `mirrored` and `swapped` are its signs when responses are reversed and when
    the arms trade names, or 0 where no rule holds. Unless it is `counted`, a row stands for no
    others.
    """

    line: str
    answer: str
    shifts: tuple[str, ...] = ()
    powers: dict[str, int] = field(default_factory=dict)
    mirrored: int = 0
    swapped: int = 1
    error: float = EXACT
    counted: bool = True

    def __str__(self):
        return self.line


def _model(line, mirrored=-1, error=SAMPLED, swapped=-1, counted=True):
    """The answer is the interaction, which a prior on raw columns would erase."""
    response = line.split("'")[1].split()[0]
    shifts, powers = ["x"], {"x": -1}
    if response in ("y", "clustered"):
        shifts.append(response)
        powers |= {response: 1, "se": 0}
    elif response in ("amount", "time"):
        powers[response] = 0
    return Case(line, "coefficients.mean", tuple(shifts), powers, mirrored, swapped, error, counted)


def _family(name, response, options="", mirrored=0):
    return _model(f"regress '{response} ~ x * arm' --family {name} {options}".strip(), mirrored)


def _unitless(line, answer, mirrored=1, swapped=1, error=EXACT):
    return Case(line, answer, ("x", "y"), {"x": 0, "y": 0}, mirrored, swapped, error)


def _in_units_of_y(line, answer, swapped=-1, error=EXACT, counted=True):
    return Case(line, answer, ("x", "y"), {"x": 0, "y": 1, "se": 0}, -1, swapped, error, counted)


def _centre_of_y(line, answer, error=EXACT, counted=True):
    return Case(line, answer, (), {"y": 1, "se": 0}, -1, 1, error, counted)


FAMILIES = {
    "gaussian": _family("gaussian", "y", "--prior weak", -1),
    "student": _family("student", "y", mirrored=-1),
    "logistic": _family("logistic", "ok", mirrored=-1),
    "probit": _family("probit", "hits", "--trials n", -1),
    "poisson": _family("poisson", "count"),
    "negative-binomial": _family("negative-binomial", "count"),
    "gamma": _family("gamma", "amount"),
    "lognormal": _family("lognormal", "time", "--event ended"),
    "weibull": _family("weibull", "time", "--event ended"),
    "ordinal": _family("ordinal", "grade", mirrored=-1),
    "categorical": _family("categorical", "grade"),
    "beta": _family("beta", "share", mirrored=-1),
    "beta-binomial": _family("beta-binomial", "hits", "--trials n", -1),
    "shifted-lognormal": _family("shifted-lognormal", "amount"),
    "cox": _family("cox", "time", "--event ended"),
}
# A prior that shrinks each contrast with the first arm is not the same from the second.
CASES = [
    *FAMILIES.values(),
    _model("regress 'y ~ x * arm'", error=EXACT),
    _model("regress 'y ~ x * arm' --prior g", error=EXACT),
    _model("regress 'y ~ x * arm' --prior ridge", error=EXACT, swapped=0),
    _model("regress 'y ~ x * arm' --prior lasso", swapped=0),
    _model("regress 'y ~ x * arm' --se se"),
    _model("regress 'clustered ~ x * arm + (x|site)'"),
    Case(
        "regress 'y ~ x + arm; sigma ~ x * arm'",
        "coefficients.mean",
        ("x", "y"),
        {"x": -1, "y": 0},
        1,
        -1,
        SAMPLED,
    ),
    Case(
        "regress 'count ~ x * arm; zeros ~ x' --family poisson --effect arm",
        "contrasts.mean",
        ("x",),
        {"x": 0},
        0,
        -1,
        SAMPLED,
    ),
    _model("regress 'y ~ x * arm + ar()' --time turn", counted=False),
    _model("laplace logistic 'ok ~ x * arm'", error=EXACT, swapped=0),
    _model("laplace probit 'hits ~ x * arm' --trials n", error=EXACT, swapped=0),
    _model("laplace poisson 'count ~ x * arm'", 0, EXACT, swapped=0),
    _model("laplace logistic 'ok ~ x * arm' --mcmc"),
    _in_units_of_y("regress 'y ~ poly(x,2) + arm' --prior ridge --effect arm", "contrasts.mean"),
    _in_units_of_y(
        "regress 'y ~ 0 + arm + x + (1|site)' --effect arm", "contrasts.mean", -1, SAMPLED
    ),
    _in_units_of_y("regress 'y ~ arm + gp(x)' --effect arm", "contrasts.mean", -1, SAMPLED),
    Case(
        "laplace logistic 'ok ~ poly(x,2) + arm' --effect arm",
        "contrasts.mean",
        ("x",),
        {"x": 0},
        0,
        0,
    ),
    _unitless("loo 'y ~ arm' 'y ~ poly(x,2) + arm' --prior ridge", "models.loo_diff"),
    _in_units_of_y("regress 'y ~ arm + gp(x,by=arm)' --effect arm", "contrasts.mean", -1, SAMPLED),
    _in_units_of_y("regress 'y ~ arm + gp(x,share)' --effect arm", "contrasts.mean", -1, SAMPLED),
    _unitless("loo 'ok ~ 1' 'ok ~ x * arm' --family logistic", "models.loo", error=WEAK),
    Case(
        "plan metrics --metric amount --covariate amount=x --lift 5%",
        "per_arm",
        ("x",),
        {"x": 0, "amount": 0},
        error=WEAK,
    ),
    _unitless("bic 'y ~ arm' 'y ~ x * arm'", "models.probability"),
    _unitless("select 'y ~ x * arm'", "terms.inclusion"),
    _unitless("select 'y ~ I(x^2) + x + arm' --prior ridge --lambda 2", "probability"),
    _unitless("select 'ok ~ x + I(x^2) + arm' --family logistic", "probability"),
    _unitless("classify 'ok ~ x + y + arm'", "accuracy", error=FOLDED),
    _unitless("bayes-factor t-test --column y --group arm", "log_bf10"),
    _unitless("bayes-factor correlation --columns x,y", "log_bf10"),
    _unitless("bayes-factor contingency --columns arm,ok", "log_bf10"),
    _unitless("bayes-factor coin --column ok", "log_bf10"),
    _unitless("bayes-factor anova 'y ~ arm'", "terms.log_bf_inclusion"),
    _unitless("roc --truth ok --score y", "auc"),
    _unitless("confusion --truth ok --predicted guess", "metrics.estimate", 0),
    _unitless("posterior beta --column ok", "sd"),
    _unitless("posterior gamma --column count", "mean", 0),
    _unitless("posterior dirichlet --column grade", "categories.mean", 0),
    _unitless("frequentist proportion --column ok", "p_value"),
    _centre_of_y("posterior normal --column y", "mean"),
    _centre_of_y("credible-interval --column y", "mean"),
    _centre_of_y("frequentist mean --column y", "mean"),
    _centre_of_y("model 'm ~ flat(); y ~ normal(m, se)'", "parameters.mean"),
    _in_units_of_y("compare means --group arm --column y", "differences.mean"),
    _in_units_of_y(
        "compare metrics --group arm --metric y --covariate y=x", "metrics.difference", -1, WEAK
    ),
    Case(
        "compare proportions --group arm --successes hits --trials n",
        "differences.mean",
        mirrored=-1,
        swapped=-1,
    ),
    Case(
        "compare rates --group arm --events count --exposure se",
        "differences.mean",
        (),
        {"se": -1},
        0,
        -1,
    ),
    Case(
        "compare paired --columns clustered,y",
        "difference",
        ("y", "clustered"),
        {"y": 1, "clustered": 0},
        -1,
    ),
    Case(
        "hierarchical beta --successes hits --trials n --group site", "population_mean", error=1e-4
    ),
    _centre_of_y("forecast --column y --time turn --period 4", "forecast.mean", SAMPLED, False),
    _centre_of_y("impact --column y --time turn --at 50 --control x", "effect", SAMPLED, False),
    Case("changes --column y --time turn", "p_change", ("y", "turn"), {"y": 0}, 1, counted=False),
    _centre_of_y("hierarchical normal --estimate y --se se", "population_mean", 1e-4, False),
    Case("rank --group arm --column y", "population_sd", ("y",), {"y": 1}, 1, 1, FOLDED),
    Case(
        "survival --time time --event ended --group arm",
        "differences.mean",
        (),
        {"time": 1},
        0,
        -1,
        SAMPLED,
    ),
    _unitless("cluster --columns x,y --draws 100", "k"),
]
