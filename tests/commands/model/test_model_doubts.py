"""Each check of a written model: silent on a true one, and with a remedy that mends a false one."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy import signal, special, stats

X = np.random.default_rng(3).uniform(-1, 1, 150)
SMALL = np.arange(150) % 6 == 0
LINE = "a ~ flat(); b ~ flat(); y ~ normal(a + b * x, 1)"
COUNTS = "a ~ normal(0, 3); b ~ normal(0, 3); y ~ poisson(exp(a + b * x))"
AMOUNTS = "a[g] ~ normal(0, 3); k ~ lognormal(0, 2); y ~ gamma(k, k / exp(a[g]))"
LEVEL = "m ~ flat(); s ~ halfflat(); y ~ normal(m, s)"


def drift(rng, memory):
    return signal.lfilter([1], [1, -memory], rng.normal(size=150))


CASES = [
    ("curve", LINE, lambda rng, k: X + 3 * k * X**2 + rng.normal(size=150)),
    (
        "curve",
        "a ~ normal(0, 3); b ~ normal(0, 3); y ~ binomial(4, logistic(a + b * x))",
        lambda rng, k: rng.binomial(4, special.expit(X + k * (2 * X**2 - 1))),
    ),
    ("serial", LEVEL, lambda rng, k: drift(rng, 0.7 * k)),
    (
        "spread",
        "m[g] ~ normal(0, 9); s ~ halfnormal(3); y ~ normal(m[g], s)",
        lambda rng, k: rng.normal(size=150) * (1 + 3 * k * SMALL),
    ),
    (
        "heterogeneity",
        "m ~ flat(); y ~ normal(m, se)",
        lambda rng, k: rng.normal(0, np.hypot(2 + X, 3 * k)),
    ),
    (
        "dispersion",
        COUNTS,
        lambda rng, k: rng.poisson(np.exp(2 + X) * rng.gamma(3, 1 / 3, 150) ** k),
    ),
    (
        "zeros",
        COUNTS,
        lambda rng, k: rng.poisson(np.exp(2 + X / 3)) * (1 - k * rng.permutation(SMALL)),
    ),
    (
        "shape",
        "a ~ normal(0, 3); s ~ halfnormal(3); y ~ lognormal(a + x, s)",
        lambda rng, k: np.exp(X) * (rng.gamma(0.3, size=150) if k else rng.lognormal(size=150)),
    ),
    (
        "serial",
        "p ~ beta(1, 1); y ~ bernoulli(p)",
        lambda rng, k: 1 * (drift(rng, 0.8 * k) > 0),
    ),
    (
        "serial",
        AMOUNTS,
        lambda rng, k: stats.gamma(4).ppf(stats.norm.cdf(drift(rng, 0.7 * k) / (1 + 0.4 * k))),
    ),
    ("spread", AMOUNTS, lambda rng, k: rng.gamma(s := 40 - 37 * k * SMALL, 1 / s)),
    ("shape", LEVEL, lambda rng, k: rng.normal(size=150) + 30 * k * (np.arange(150) == 9)),
]


def write(y):
    rows = (
        f"{x},{2 + x},{'ab'[int(g)]},{value}\n" for x, g, value in zip(X, SMALL, y, strict=True)
    )
    Path("rows.csv").write_text("x,se,g,y\n" + "".join(rows))


@pytest.mark.parametrize(("check", "text", "make"), CASES, ids=[case[0] for case in CASES])
def test_a_fault_is_found_and_its_remedy_mends_it(cli, check, text, make):
    line = f"model '{text}' rows.csv --draws 600"
    write(make(np.random.default_rng(1), 0))
    assert cli.json(line)["doubts"] == []
    write(make(np.random.default_rng(1), 1))
    result = cli.json(line)
    assert (result["trusted"], result.column("doubts", "check")[0]) == (False, check)
    mended = cli.json(shlex.join(shlex.split(result["doubts"][0]["remedy"])[1:]))
    assert set(mended.column("doubts", "check")) <= {"sampling"}


def test_a_wrong_distribution_of_amounts(cli):
    text = "model 'r ~ gamma(1, 0.1); y ~ exponential(r)' rows.csv"
    write(np.random.default_rng(1).gamma(1, size=150))
    assert cli.json(text)["trusted"]
    write(np.random.default_rng(1).gamma(4, size=150))
    doubt = cli.json(text).row("doubts", "shape")
    assert "exponential distribution" in doubt["message"]
    assert cli.json(shlex.join(shlex.split(doubt["remedy"])[1:]))["trusted"]


def test_a_doubt_stops_a_gate_unless_it_is_accepted(cli):
    line = "model 'r ~ gamma(1, 0.1); [0, 1, 40, 2, 33, 0, 5, 61] ~ poisson(r)' -q"
    assert cli(f"{line} --check 'parameters.r.mean > 1'").code == 3
    assert cli(f"{line} --check 'parameters.r.mean > 1' --accept dispersion").code == 0


def test_sorted_rows_and_lagged_ones_are_not_serial(cli):
    write(np.sort(np.random.default_rng(1).normal(size=150)))
    assert cli.json(f"model '{LEVEL}' rows.csv")["trusted"]
    write(drift(np.random.default_rng(1), 0.8))
    assert cli.json("model 'r ~ flat(); y ~ normal(r * lag(y, 1), 1)' rows.csv")["trusted"]


def test_a_remedy_takes_no_name_that_is_in_use(cli):
    line = "model 'shape ~ gamma(1, 0.1); [0, 1, 40, 2, 33, 0, 5, 61] ~ poisson(shape)'"
    assert "negbinomial(shape, shape_)" in cli.json(line)["doubts"][0]["remedy"]


def test_a_response_that_is_defined_is_no_predictor_of_itself(cli):
    write(np.exp(X + np.random.default_rng(1).normal(size=150)))
    assert cli.json("model 'm ~ flat(); z = log(y); z ~ normal(m + x, 1)' rows.csv")["trusted"]
