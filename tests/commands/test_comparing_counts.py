"""`bic` and `select` on counts: rows that vary too much, and levels without events."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import special

from bayescli.core.models.engines import laplace_check
from bayescli.core.selection import averaging

NO_EVENTS = "site,y\n" + "a,0\na,1\na,2\na,1\n" * 10 + "b,0\n" * 3
CALLS = ["bic 'k ~ 1' 'k ~ x' 'k ~ x + z'", "select 'k ~ x + z'", "select 'k ~ x + z' 'k ~ x'"]


def rows(family, spread):
    rng = np.random.default_rng(3)
    x, z, noise = rng.normal(size=(3, 80))
    n, eta = rng.integers(20, 60, 80), x - 1 + spread * noise
    k = rng.poisson(n * np.exp(eta)) if family == "poisson" else rng.binomial(n, special.expit(eta))
    return pd.DataFrame({"k": k, "n": n, "x": x, "z": z})


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("spread", [0, 0.7])
@pytest.mark.parametrize("family", ["poisson", "logistic"])
def test_dispersion_is_pearsons_ratio_in_the_fullest_model(cli, call, spread, family):
    table = rows(family, spread)
    if family == "poisson":
        peer = smf.glm("k ~ x + z", table, family=sm.families.Poisson(), exposure=table.n)
    else:
        peer = smf.glm("k + I(n - k) ~ x + z", table, family=sm.families.Binomial())
    size = "--exposure" if family == "poisson" else "--trials"
    result = cli.json(f"{call} --family {family} {size} n", table.to_csv(index=False))
    assert result["dispersion"] == approx(peer.fit().pearson_chi2 / 77, 1e-6)
    remedies = [doubt["remedy"] for doubt in result["doubts"] if doubt["check"] == "dispersion"]
    assert len(remedies) == ("overdispersed" in result["summary"]) == (spread > 0)
    better = "negative-binomial" if family == "poisson" else "beta-binomial"
    assert all(better in remedy for remedy in remedies)


def test_a_rival_that_lacks_a_term_is_not_taken_for_overdispersion(cli):
    table = rows("poisson", 0).to_csv(index=False)
    result = cli.json("bic 'k ~ poly(z,2)' 'k ~ x' --family poisson --exposure n", table)
    assert result["dispersion"] < 1.3
    assert result["notes"] == []


def test_robustness_does_not_vouch_for_overdispersed_rows(cli):
    line = "select 'k ~ x' --family poisson --exposure n --robustness"
    verdicts = [cli.json(line, rows("poisson", s).to_csv(index=False))["robust"] for s in (0, 0.7)]
    assert verdicts == [True, False]


@pytest.mark.parametrize("line", ["'bmi ~ age'", "'ill ~ age' --family logistic"])
def test_other_rows_have_no_dispersion(cli, line):
    assert "dispersion" not in cli.json(f"bic {line} examples/patients.csv")


def rate_without_events():
    """The posterior mean of the rate at b under the default prior, on a grid."""
    at_a, gap = np.meshgrid(np.linspace(-1, 1, 201), np.linspace(-60, 5, 1301))
    is_b = np.repeat([0, 1], [40, 3])
    log_prior = -(((at_a + is_b.mean() * gap) / 10) ** 2 + (gap * is_b.std(ddof=1) / 2.5) ** 2) / 2
    logs = 40 * (at_a - np.exp(at_a)) - 3 * np.exp(at_a + gap) + log_prior
    return float((special.softmax(logs) * np.exp(at_a + gap)).sum())


@pytest.mark.parametrize(
    ("formulas", "proposals"), [("'y ~ site'", 20), ("'y ~ site'", 1), ("'y ~ 1' 'y ~ site'", 20)]
)
def test_a_level_without_events_predicts_few(cli, monkeypatch, formulas, proposals):
    """One proposal for each draw is too few, so a Markov chain takes over."""
    monkeypatch.setattr(laplace_check, "_PROPOSALS_PER_DRAW", proposals)
    result = cli.json(f"select {formulas} --family poisson --save m.json", NO_EVENTS)
    assert "draws from the posterior" in result["notes"][-1]
    share = result.row("models", "y ~ site")["probability"]
    a, b = cli.json("predict m.json", "site\na\nb\n").column("predictions", "prediction")
    assert a == approx(share + (1 - share) * 40 / 43, abs=0.02)
    assert (b - (1 - share) * 40 / 43) / share == approx(rate_without_events(), rel=0.3)


def test_no_normal_component_stands_in_for_poor_models(cli, monkeypatch):
    monkeypatch.setattr(averaging, "MOST_KEPT", 1)
    result = cli.json("select 'y ~ site' --family poisson --save m.json", NO_EVENTS)
    assert "The rest are left out" in result["notes"][-1]
    [b] = cli.json("predict m.json", "site\nb\n").column("predictions", "prediction")
    assert b == approx(rate_without_events(), rel=0.3)


def test_a_good_approximation_is_saved_as_it_is(cli):
    table = rows("poisson", 0).to_csv(index=False)
    assert (
        cli.json("select 'k ~ x + z' --family poisson --exposure n --save m", table)["notes"] == []
    )
