import numpy as np
import polars as pl
import pytest
from scipy import signal, stats

from bayescli.core.models.replicates import censoring_times

NEWCOMB = "regress 'time ~ 1' examples/newcomb.csv --predictive-check"


def _csv(**columns):
    return pl.DataFrame(columns).write_csv()


def test_replicates_of_a_normal_model_have_their_exact_distributions(cli):
    result, y = cli.json(NEWCOMB), pl.read_csv("examples/newcomb.csv")["time"].to_numpy()
    sd = y.std(ddof=1)
    assert result.column("checks", "observed") == pytest.approx([y.mean(), sd, -44, 40])
    means = stats.t.interval(0.95, 65, y.mean(), sd * np.sqrt(2 / 66))
    sds = sd * np.sqrt(stats.f.interval(0.95, 65, 65))
    for row, ends in zip(result["checks"], (means, sds), strict=False):
        assert [row["lower"], row["upper"]] == pytest.approx(ends, rel=0.02)
    assert result.column("checks", "p_greater") == pytest.approx([0.5, 0.5, 1, 1], abs=0.03)


def test_newcombs_outliers_fail_a_normal_and_pass_a_t(cli):
    normal = cli.json(f"{NEWCOMB} --robustness")
    assert "the min is -44" in normal["notes"][0]
    assert "--family student" in normal["summary"]
    assert (normal.column("doubts", "check"), normal["robust"]) == (["shape"], False)
    assert cli.json(f"{NEWCOMB} --family student")["notes"] == []


def test_the_plot_has_densities_of_the_data_and_of_replicates(show):
    shown = show(NEWCOMB)
    data, replicates = shown.series("data"), shown.series("replicates")
    assert np.trapezoid(data.y * data.x, data.x) == pytest.approx(26.2, abs=0.2)
    normal = stats.norm.pdf(data.x, 26.2, 11.6)
    assert replicates.y.mean(axis=0) == pytest.approx(normal, abs=0.004)


def test_overdispersed_counts_name_the_family_to_try(cli, show):
    y = np.random.default_rng(0).negative_binomial(1, 0.15, 150)
    line = "regress y~1 --predictive-check --family"
    result = cli.json(f"{line} poisson", _csv(y=y))
    zeros = result.row("checks", "zeros")
    assert (zeros["observed"], zeros["p_greater"]) == ((y == 0).sum(), 0)
    assert "--family negative-binomial" in result["summary"]
    assert cli.json(f"{line} negative-binomial", _csv(y=y))["notes"] == []
    shares = show(f"{line} poisson", _csv(y=y)).series("data").y
    assert shares == pytest.approx(np.bincount(y) / 150)


def test_skewed_amounts_are_sent_to_a_positive_family(cli):
    rows = _csv(y=np.random.default_rng(0).lognormal(size=200))
    assert "--family lognormal" in cli.json("regress y~1 --predictive-check", rows)["summary"]


def test_known_errors_show_extra_spread_among_precise_rows(cli):
    se = np.tile([0.1, 5], 10)
    rng = np.random.default_rng(1)
    line = "regress y~1 --se se --predictive-check"
    assert cli.json(line, _csv(y=rng.normal(0, se), se=se))["notes"] == []
    rows = _csv(y=rng.normal(0, np.hypot(se, 0.5)), se=se)
    [note] = cli.json(f"{line} --accept heterogeneity", rows)["notes"]
    assert "weighted sd" in note


@pytest.mark.parametrize(
    "line",
    [
        "regress 'months ~ seal + load' examples/pumps.csv --family weibull --event failed",
        "regress 'verdict ~ roast' examples/tasting.csv --family ordinal "
        "--levels poor,fair,good,great",
        "laplace logistic 'ill ~ glucose' examples/patients.csv",
        "laplace poisson 'claims ~ age + region' examples/claims.csv --exposure years",
        "regress 'signups ~ arm' examples/visits.csv --family logistic --trials visitors",
    ],
)
def test_a_true_model_passes(cli, line):
    result = cli.json(f"{line} --predictive-check")
    assert "like the real ones" in result["summary"]
    assert 0.3 < result.row("checks", "mean")["p_greater"] < 0.7


def test_normal_data_seldom_raise_an_alarm(cli):
    rows = _csv(set=np.repeat(np.arange(40), 25), y=np.random.default_rng(3).normal(size=1000))
    assert not [
        n for n in cli.json("regress y~1 --predictive-check --by set", rows)["notes"] if "fit" in n
    ]


def test_follow_up_lasts_beyond_an_event_and_ends_at_a_censoring():
    ends = censoring_times(np.array([0.0, 1, 2, 3, 4]), np.array([1, 0.75, 0.75, 0.25, 0.25]))
    drawn = ends(np.random.default_rng(0), np.array([1.0, 2]), np.array([True, False]), 4000)
    assert set(drawn[:, 0]) == {1}
    assert np.bincount(drawn[:, 1].astype(int)) / 4000 == pytest.approx(
        [0, 0, 0, 2 / 3, 1 / 3], abs=0.03
    )


def test_an_event_at_time_zero_is_followed_like_one_just_after():
    ends = censoring_times(np.array([0.0, 1, 2]), np.array([1, 0.5, 0.25]))
    drawn = ends(np.random.default_rng(0), np.array([0, 1e-9]), np.zeros(2, bool), 4000)
    assert drawn.mean(axis=0) == pytest.approx([1.5, 1.5], abs=0.03)


def test_the_prior_alone_shows_what_it_implies_and_raises_no_doubt(cli):
    priors = "--prior 'Intercept=normal(100,2)' --prior 'sigma=uniform(0.9,1.1)'"
    result = cli.json(f"{NEWCOMB} --prior-only {priors}")
    mean = result.row("checks", "mean")
    assert [mean["lower"], mean["upper"]] == pytest.approx([96.08, 103.92], abs=0.4)
    assert "The prior all but rules out" in result["notes"][-1]
    assert "cannot reproduce" not in result["summary"]


def test_replicates_under_ar_errors_have_the_spread_of_a_series_mean(cli):
    """A replicate's mean errs as much as the intercept does, so their variances add."""
    rng = np.random.default_rng(0)
    y, order = signal.lfilter([1], [1, -0.8], rng.normal(size=400)), rng.permutation(400)
    line = "regress 'y ~ ar(2)' --time t --predictive-check"
    result = cli.json(line, _csv(t=order, y=y[order]))
    mean, sd = (result.row("checks", name) for name in ("mean", "sd"))
    expected = 2 * 1.96 * np.sqrt(2) * result["coefficients"][0]["sd"]
    assert mean["upper"] - mean["lower"] == pytest.approx(expected, rel=0.1)
    assert 0.3 < sd["p_greater"] < 0.7
