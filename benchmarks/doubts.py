"""The checks of a fit: how often each is raised on a true model and on a false one, and its cost.

python -m benchmarks.doubts [--repeats N] [--seed N] [rates] [repairs] [cost] [-k PATTERN]

Exits 1 if true models get doubts in over 2% of all runs.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from typing import Any, NamedTuple

import numpy as np
from scipy import signal, special

import bayescli
from benchmarks import tables
from benchmarks.measure import in_turn

MOST_FALSE_ALARMS = 0.02
Table = Iterator[tuple[object, ...]]
Columns = dict[str, np.ndarray]
# From a generator and whether the model is to be false, the rows.
Make = Callable[[np.random.Generator, bool], Columns]


def _noise(rng, size, memory):
    return signal.lfilter([1], [1, -memory], rng.normal(size=size + 50))[50:]


def _launch(rng, false, memory=0.7):
    return {"x": np.arange(84) // 42, "y": _noise(rng, 84, memory * false)}


def _drifting_counts(rng, false):
    return {"x": np.arange(120), "y": rng.poisson(np.exp(3 + 0.2 * false * _noise(rng, 120, 0.8)))}


def _small_group(rng, false):
    small = rng.permutation(200) < 25
    return {"x": 1 * small, "y": rng.normal(size=200) * np.where(small & false, 4, 1)}


def _studies(rng, false):
    se = rng.uniform(0.1, 0.4, 15)
    return {"se": se, "y": rng.normal(0, np.hypot(se, 0.4 * false))}


def _on_x(response, size=150):
    def make(rng, false):
        x = rng.uniform(-1, 1, size)
        return {"x": x, "y": response(rng, x, false)}

    return make


def _bend(rng, x, false):
    return x + 2 * false * x**2 + rng.normal(size=len(x))


def _bent_odds(rng, x, false):
    return rng.binomial(1, special.expit(x + 3 * false * (x**2 - 0.3)))


def _wild_row(rng, x, false):
    return x + rng.standard_t(5, len(x)) + 50 * false * (np.arange(len(x)) == 7)


def _counts(rng, x, false):
    return rng.poisson(np.exp(1.5 + x) * (rng.gamma(3, 1 / 3, len(x)) if false else 1))


def _hollow(rng, x, false):
    return rng.poisson(np.exp(1.5 + x / 2)) * (rng.random(len(x)) > 0.2 * false)


def _amounts(rng, x, false):
    return np.exp(x) * (rng.gamma(0.7, size=len(x)) if false else rng.lognormal(size=len(x)))


def _rare(rng, x, false):
    return 1 * (x > 0) if false else rng.binomial(1, special.expit(2 * x - 1))


def _ranks(rng, x, false):
    return np.digitize(x + rng.logistic(size=len(x)) * np.exp(false * x), [-1.2, 0, 1.2])


def _lifetimes(times):
    def make(rng, false):
        x, end = rng.integers(2, size=400), rng.uniform(1, 4, 400)
        life = times(rng, x, false)
        return {"x": x, "y": np.minimum(life, end), "ended": 1 * (life < end)}

    return make


def _early_losses(rng, x, false):
    early = false & (rng.random(len(x)) < 0.4)
    return np.exp(x / 3) * np.where(early, 0.05, 3 if false else 1) * rng.weibull(1.5, len(x))


def _crossing(rng, x, false):
    return np.exp(x / 3) * rng.weibull(np.where(x * false, 2.5, 1))


def _pupils(rng, false):
    g, x = np.divmod(np.arange(160), 8)
    slopes = 0.5 + 0.5 * false * rng.normal(size=20)
    return {"g": g, "x": x, "y": rng.normal(size=20)[g] + slopes[g] * x + rng.normal(size=160)}


def _clinics(rng, false):
    g, x = rng.permutation(200) // 10, rng.uniform(-1, 1, 200)
    rates = np.exp(1.5 + x + rng.normal(0, 0.5, 20)[g])
    return {"g": g, "x": x, "y": rng.poisson(rates * (rng.gamma(3, 1 / 3, 200) if false else 1))}


def _hollow_and_wide(rng, x, false):
    return _counts(rng, x, false) * (rng.random(len(x)) > 0.3)


def _wide_then_hollow(rng, x, false):
    return _counts(rng, x + 1, True) * (rng.random(len(x)) > 0.2 * false)


def _few_events(rng, false):
    x = np.arange(400) % 2
    return {"x": x, "y": 1 * (rng.permutation(400) < 100) * ((x == 0) | (not false))}


def _fading(rng, false):
    x = rng.normal(size=400)
    y = rng.exponential(np.exp(-x))
    return {"x": x, "y": np.where(false & (y > 0.5), 0.5 + rng.exponential(size=400), y)}


def _streaks(rng, false):
    return {"y": np.cumsum(rng.random(200) < (0.2 if false else 0.5)) % 2}


def _waits(rng, false):
    return {"y": rng.gamma(0.4 if false else 1, size=150)}


def _pairs(rng, false):
    before = rng.normal(0, 3, 84)
    after = before + _noise(rng, 84, 0.7 * false)
    return {"id": np.arange(168) % 84, "g": np.arange(168) // 84, "y": np.append(before, after)}


def _revenue(rng, false):
    arm = np.arange(2000) % 2
    spent = (rng.random(2000) < 0.1) * rng.lognormal(3, 1, 2000)
    return {"arm": arm, "y": spent * (1 + 3 * false * arm)}


def _earlier_step(rng, false):
    return {"y": _noise(rng, 130, 0.3) + 8 * false * (np.arange(130) >= rng.integers(75, 110))}


class Case(NamedTuple):
    """A `sampled` model gets a tenth of the repeats."""

    check: str
    fault: str
    make: Make
    call: Callable[[Columns], Any]
    sampled: bool = False


def _regress(formula="y ~ x", **options):
    return lambda rows: bayescli.regress(formula, data=rows, **options)


def _sampled(family, formula="y ~ x", **options):
    return _regress(formula, family=family, draws=1000, **options), True


def _written(priors, observed, sampled=False):
    text = "; ".join([*(f"{name} ~ normal(0, 5)" for name in priors), observed])
    return lambda rows: bayescli.model(text, data=rows, draws=1000), sampled


def _command(name, **options):
    return lambda rows: getattr(bayescli, name)(data=rows, **options)


def _laplace(family):
    return lambda rows: getattr(bayescli, f"laplace_{family}")("y ~ x", data=rows)


_LINE = "y ~ normal(a + b*x, exp(s))"
_ODDS, _RATE = "y ~ bernoulli(logistic(a + b*x))", "y ~ poisson(exp(a + b*x))"
CASES = [
    Case("serial", "84 days, correlation 0.7", _launch, _regress()),
    Case("serial", "120 counts whose rate drifts", _drifting_counts, _laplace("poisson")),
    Case(
        "heterogeneity",
        "20 groups whose slopes differ",
        _pupils,
        *_sampled("gaussian", "y ~ x + (1|g)"),
    ),
    Case("spread", "25 of 200 rows 4 times as noisy", _small_group, _regress()),
    Case("heterogeneity", "15 studies, I² near 75%", _studies, *_sampled(None, "y ~ 1", se="se")),
    Case("curve", "A parabola in 150 rows", _on_x(_bend), _regress()),
    Case("curve", "A bend in 400 rows' log odds", _on_x(_bent_odds, 400), _laplace("logistic")),
    Case("dispersion", "150 counts of shape 3", _on_x(_counts), _laplace("poisson")),
    Case("zeros", "A fifth of 150 counts", _on_x(_hollow), _laplace("poisson")),
    Case(
        "dispersion",
        "200 counts of shape 3, in groups",
        _clinics,
        *_sampled("poisson", "y ~ x + (1|g)"),
    ),
    Case(
        "dispersion",
        "150 counts of shape 3, beside extra zeros",
        _on_x(_hollow_and_wide),
        *_sampled("poisson", "y ~ x; zeros ~ 1"),
    ),
    Case(
        "zeros",
        "A fifth of 150 overdispersed counts",
        _on_x(_wide_then_hollow),
        *_sampled("negative-binomial"),
    ),
    Case("shape", "One of 150 rows mistyped", _on_x(_wild_row), _regress()),
    Case("shape", "300 gamma rows as lognormal", _on_x(_amounts, 300), *_sampled("lognormal")),
    Case(
        "shape",
        "400 censored times, 40% lost early",
        _lifetimes(_early_losses),
        *_sampled("weibull", event="ended"),
    ),
    Case(
        "proportional",
        "400 censored times whose hazards cross",
        _lifetimes(_crossing),
        *_sampled("weibull", event="ended"),
    ),
    Case("proportional", "400 ratings that fan out", _on_x(_ranks, 400), *_sampled("ordinal")),
    Case(
        "proportional",
        "400 crossing times, in Cox's model",
        _lifetimes(_crossing),
        *_sampled("cox", event="ended"),
    ),
    Case("proportional", "400 times whose hazard ratio fades", _fading, *_sampled("cox")),
    Case("serial", "200 outcomes in streaks", _streaks, _command("posterior_beta", column="y")),
    Case(
        "shape",
        "150 waits in bursts",
        _waits,
        _command("posterior_gamma", column="y", durations=True),
    ),
    Case(
        "serial",
        "84 long pairs that drift",
        _pairs,
        _command("bayes_factor_t_test", column="y", group="g", id="id"),
    ),
    Case(
        "sampling",
        "A lift of 300% under a prior sd of 10%",
        _revenue,
        _command("compare_metrics", group="arm", metric="y", lift_prior="normal(0,0.1)"),
        True,
    ),
    Case(
        "placebo",
        "A step of 8 sds before the start",
        _earlier_step,
        _command("impact", column="y", at=121),
        True,
    ),
    Case("prior", "60 rows that x separates", _on_x(_rare, 60), _laplace("logistic"), True),
    Case("sampling", "One arm of 200 with no event", _few_events, _laplace("logistic"), True),
    Case("serial", "`model`: 84 days", _launch, *_written("ab", "y ~ normal(a + b*x, 1)")),
    Case("spread", "`model`: a small noisy group", _small_group, *_written("abs", _LINE, True)),
    Case("heterogeneity", "`model`: 15 studies", _studies, *_written("a", "y ~ normal(a, se)")),
    Case("curve", "`model`: a parabola", _on_x(_bend), *_written("abs", _LINE, True)),
    Case("curve", "`model`: bent log odds", _on_x(_bent_odds, 400), *_written("ab", _ODDS)),
    Case("dispersion", "`model`: counts of shape 3", _on_x(_counts), *_written("ab", _RATE)),
    Case("zeros", "`model`: a fifth of the counts", _on_x(_hollow), *_written("ab", _RATE)),
    Case(
        "shape",
        "`model`: gamma rows as lognormal",
        _on_x(_amounts, 300),
        *_written("as", "y ~ lognormal(a + x, exp(s))"),
    ),
]


def found(case: Case, false: bool, repeats: int, seed: int) -> list[list[str]]:
    """The checks that each run raises, repaired or not."""
    rng = np.random.default_rng([seed, false, *case.fault.encode()])
    results = (case.call(case.make(rng, false)).to_dict() for _ in range(repeats))
    return [[doubt["check"] for doubt in result["doubts"]] for result in results]


def rates(options) -> Table:
    yield "Check", "The fault", "Runs", "Any doubt without it", "This doubt with it"
    alarms = []
    for case in (case for case in CASES if re.search(options.k, f"{case.check} {case.fault}")):
        repeats = options.repeats // (10 if case.sampled else 1)
        sound = [bool(checks) for checks in found(case, False, repeats, options.seed)]
        faulty = [case.check in checks for checks in found(case, True, repeats // 4, options.seed)]
        alarms += sound
        yield (
            f"`{case.check}`",
            case.fault,
            repeats,
            f"{np.mean(sound):.1%}",
            f"{np.mean(faulty):.0%}",
        )
    yield "All", "", len(alarms), f"{np.mean(alarms):.1%}", ""
    if np.mean(alarms) > MOST_FALSE_ALARMS:
        sys.exit(1)


# In each, the coefficient is truly zero.
REPAIRS = {
    "84 independent days": (lambda rng: _launch(rng, False), "y ~ x", {}),
    "84 days, correlation 0.7": (lambda rng: _launch(rng, True), "y ~ x", {}),
    "A random walk of 84 days": (lambda rng: _launch(rng, True, 1), "y ~ x", {}),
    "25 of 200 rows 4 times as noisy": (lambda rng: _small_group(rng, True), "y ~ x", {}),
    "15 studies, I² near 75%": (lambda rng: _studies(rng, True), "y ~ 1", {"se": "se"}),
}


def false_effects(name: str, repeats: int, seed: int, **accepted) -> float:
    """The share of 95% intervals that leave out zero."""
    (make, formula, options), rng = REPAIRS[name], np.random.default_rng(seed)
    fits = (
        bayescli.regress(formula, data=make(rng), **options, **accepted) for _ in range(repeats)
    )
    rows = [fit.to_dict()["coefficients"][-1] for fit in fits]
    return float(np.mean([not row["lower"] <= 0 <= row["upper"] for row in rows]))


def repairs(options) -> Table:
    yield "Rows", "Runs", "False effects with `--accept all`", "By default"
    for name, (_, _, sampled) in REPAIRS.items():
        repeats = options.repeats // (10 if sampled else 1)
        if re.search(options.k, name):
            shares = (
                false_effects(name, repeats, options.seed, **accepted)
                for accepted in ({"accept": "all"}, {})
            )
            yield name, repeats, *(f"{share:.1%}" for share in shares)


def _wide(rng, size):
    x = rng.normal(size=(10, size))
    columns = {f"x{place}": column for place, column in enumerate(x)}
    eta = x.sum(axis=0) / 5
    return columns | {"y": eta + rng.normal(size=size), "k": rng.poisson(np.exp(eta))}


def cost(options) -> Table:
    yield (
        "Command",
        "Rows",
        "Unchecked (s)",
        "Checked (s)",
        "Ratio",
        "Unchecked (MB)",
        "Checked (MB)",
    )
    for command, sizes in {
        "regress 'y ~ . - k'": (1000, 10**5, 10**6, 4 * 10**6),
        "laplace poisson 'k ~ . - y'": (1000, 10**5, 10**6),
        "regress 'k ~ . - y' --family poisson": (1000,),
    }.items():
        for size in sizes if re.search(options.k, command) else ():
            line = f"bayescli {command} {tables._written('wide', size, _wide)} -q --get n"
            without, full = in_turn([f"{line} --accept all", line], rounds=7)
            seconds = without.seconds, full.seconds, full.seconds / without.seconds
            memory = round(without.megabytes), round(full.megabytes)
            yield f"`{command}`", f"{size:,}", *(f"{each:.2f}" for each in seconds), *memory


def main() -> None:
    sections = {section.__name__: section for section in (rates, repairs, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}; all if left out")
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("-k", default="", help="only the rows that match this pattern")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in options.sections or sections:
            for row in sections[name](options):
                print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
