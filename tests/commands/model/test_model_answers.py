"""What `model` answers, against closed forms, the conjugate commands and dense grids."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from bayescli.commands import model

KEYS = ("mean", "sd", "median", "lower", "upper")
EFFECTS, ERRORS = np.array([21, 4, -6, 9, 0, 15.0]), np.array([12, 8, 13, 9, 7, 10.0])
SITES = "site,y,se\n" + "".join(
    f"{site},{y},{se}\n" for site, y, se in zip("ABCDEF", EFFECTS, ERRORS, strict=True)
)


def summary(result, name):
    return [result.row("parameters", name)[key] for key in KEYS]


def of(peer):
    return [peer.mean(), peer.std(), peer.median(), *peer.ppf([0.025, 0.975])]


def near(result, name, mean, sd):
    """Within four standard errors of 1,000 independent draws."""
    row = result.row("parameters", name)
    return abs(row["mean"] - mean) < 0.13 * sd and abs(row["sd"] - sd) < 0.15 * sd


@pytest.mark.parametrize("interval", ["eti", "hdi"])
@pytest.mark.parametrize(
    ("text", "conjugate"),
    [
        ("x ~ beta(3,5); 5 ~ binomial(6, x)", "beta --successes 5 --trials 6 --prior beta:3,5"),
        (
            "x ~ beta(2,2); 7 ~ binomial(1e9, x)",
            "beta --successes 7 --trials 1e9 --prior beta:2,2",
        ),
        ("x ~ beta(1,1); 0 ~ binomial(9, x)", "beta --successes 0 --trials 9 --prior beta:1,1"),
        (
            "x ~ gamma(2,1); 20 ~ poisson(12.5*x)",
            "gamma --events 20 --exposure 12.5 --prior gamma:2,1",
        ),
    ],
)
def test_one_unknown_matches_the_conjugate_commands(cli, text, conjugate, interval):
    ours = cli.json(f"model '{text}' --evidence --interval {interval}")
    exact = cli.json(f"posterior {conjugate} --interval {interval}")
    assert ours["method"] == "quadrature"
    assert summary(ours, "x") == pytest.approx([exact[key] for key in KEYS], rel=1e-4, abs=0)
    assert ours["log_evidence"] == pytest.approx(exact["log_evidence"], abs=1e-5)


def test_two_unknowns_match_students_t(cli):
    data = np.array([1, 2, 4, 5, 7, 9.0])
    result = cli.json(
        "model 'm ~ flat(); s ~ halfflat(); y ~ normal(m, s)'", "y\n1\n2\n4\n5\n7\n9\n"
    )
    squares = np.square(data - data.mean()).sum()
    exact = stats.t(4, data.mean(), np.sqrt(squares / 4 / 6))
    assert summary(result, "m") == pytest.approx(of(exact), rel=2e-4)
    variance = stats.invgamma(2, scale=squares / 2)
    assert summary(result, "s")[2:] == pytest.approx(np.sqrt(of(variance)[2:]), rel=2e-4)


def test_a_slope_on_calendar_years_and_its_forecast(cli):
    text = "a ~ flat(); b ~ flat(); [8,9,13] ~ normal(a + b*[2001,2002,2003], 1); f = a + b*2005"
    result = cli.json(f"model '{text}'")
    assert summary(result, "b") == pytest.approx(of(stats.norm(2.5, 0.5**0.5)), rel=1e-4)
    forecast = stats.norm(17.5, np.sqrt(1 / 3 + 9 / 2))
    assert summary(result, "f") == pytest.approx(of(forecast), rel=1e-3)


def test_a_difference_of_shares(cli):
    text = "a ~ beta(1,1); b ~ beta(1,1); 90 ~ binomial(100,a); 2 ~ binomial(2,b); win = a > b"
    result = cli.json(f"model '{text}'")
    exact = stats.beta(91, 11).moment(3)
    assert result.row("parameters", "win")["mean"] == pytest.approx(exact, abs=3e-4)
    assert "The probability of win (a > b) is 71.3%" in result["summary"]


def test_whole_numbers_are_summed_exactly(cli):
    n = np.arange(60, 1001)
    result = cli.json("model 'n ~ integers(1, 1000); 60 ~ integers(1, n)' --evidence")
    assert result.row("parameters", "n")["mean"] == pytest.approx(len(n) / (1 / n).sum())
    assert result["log_evidence"] == pytest.approx(np.log((1 / n).sum() / 1000))
    below = np.cumsum(1 / n) / (1 / n).sum()
    assert summary(result, "n")[2:] == list(n[np.searchsorted(below, [0.5, 0.025, 0.975])])


def test_a_sum_with_no_end_goes_far_enough(cli):
    result = cli.json("model 'n ~ poisson(3); 0 ~ normal(n - 400, 1)'")
    n = np.arange(1000)
    weights = special.softmax(stats.poisson(3).logpmf(n) - (n - 400) ** 2 / 2)
    assert result.row("parameters", "n")["mean"] == pytest.approx(weights @ n)


def test_a_whole_number_beside_a_share(cli):
    result = cli.json("model 'n ~ integers(1, 200); p ~ beta(2, 2); 20 ~ binomial(n, p)'")
    n = np.arange(20, 201)
    weights = special.softmax(stats.betabinom(n, 2, 2).logpmf(20))
    assert result.row("parameters", "n")["mean"] == pytest.approx(weights @ n, rel=1e-5)
    assert result.row("parameters", "p")["mean"] == pytest.approx(weights @ (22 / (n + 4)), 1e-4)


def test_data_can_bound_an_unknown_whose_sd_is_infinite(cli):
    result = cli.json("model 't ~ halfflat(); [3, 9, 4] ~ uniform(0, t)'")
    mean, sd, *quantiles = summary(result, "t")
    assert (mean, sd) == (pytest.approx(18, rel=1e-4), None)
    assert quantiles == pytest.approx(of(stats.pareto(2, scale=9))[2:], rel=1e-4)


def test_uncertain_numbers_multiply_and_a_ratio_has_no_mean(cli):
    text = "a ~ lognormal(1, 0.3); b ~ lognormal(2, 0.4); c = a*b; z ~ normal(0, 1); r = a/z"
    result = cli.json(f"model '{text}'", "this is never read")
    assert result["method"] == "simulation"
    assert summary(result, "c") == pytest.approx(of(stats.lognorm(0.5, scale=np.e**3)), rel=0.01)
    assert summary(result, "r")[:2] == [None, None]
    assert "tails of r" in result["notes"][0]


def test_a_chance_has_a_mean_however_skewed_it_is(cli):
    result = cli.json("model 'a ~ uniform(0.001, 0.003); p ~ beta(a, 5)' --no-data")
    assert summary(result, "p")[0] == pytest.approx(0.002 / 5, rel=0.15)


def test_a_prior_is_cut_to_its_use(cli):
    cut, half = (
        cli.json(f"model 's ~ {prior}; [1, -2, 4] ~ normal(0, s)' --evidence")
        for prior in ("cauchy(0, 5)", "halfcauchy(5)")
    )
    assert cut["log_evidence"] == pytest.approx(half["log_evidence"])
    assert summary(cut, "s") == pytest.approx(summary(half, "s"), rel=1e-4)
    assert "50%" in cut["notes"][0]


def test_the_normal_approximation_is_at_the_mode(cli):
    result = cli.json("model 'p ~ beta(1, 1); 6 ~ binomial(9, p)' --laplace")
    assert summary(result, "p") == pytest.approx(of(stats.norm(2 / 3, (2 / 81) ** 0.5)), rel=1e-4)
    assert "edge" in cli.error("model 'p ~ beta(1, 1); 0 ~ binomial(9, p)' --laplace", code=3)


def test_a_hierarchy_in_its_natural_form(cli):
    text = "mu ~ normal(0,5); tau ~ halfcauchy(5); t[site] ~ normal(mu,tau); y ~ normal(t[site],se)"
    result = cli.json(f"model '{text}' --evidence --draws-file draws.csv", SITES)

    def moment(power):
        def density(tau):
            data = stats.multivariate_normal(cov=25 + np.diag(ERRORS**2 + tau**2))
            return tau**power * stats.halfcauchy(scale=5).pdf(tau) * data.pdf(EFFECTS) * 1e10

        return integrate.quad(density, 0, np.inf)[0] / 1e10

    total, first, second = map(moment, range(3))
    assert (result["method"], result["ess_min"] >= 1000) == ("mcmc", True)
    assert near(result, "tau", first / total, np.sqrt(second / total - (first / total) ** 2))
    assert abs(result["log_evidence"] - np.log(total)) < 4 * result["log_evidence_se"] < 0.06
    draws = np.genfromtxt("draws.csv", delimiter=",", names=True)
    assert draws["tau"].mean() == pytest.approx(result.row("parameters", "tau")["mean"])


def test_a_change_point(cli):
    counts = np.array([1, 2, 2, 0, 3, 1, 5, 3, 6, 4, 7, 5])
    table = "day,y\n" + "".join(f"{day},{y}\n" for day, y in enumerate(counts, 1))
    text = "k ~ integers(1,11); a ~ exponential(1); b ~ exponential(1); y ~ poisson(if(day<=k,a,b))"
    result = cli.json(f"model '{text}'", table)
    k, before = np.arange(1, 12), np.cumsum(counts)[:-1] + 1
    after = counts.sum() + 2 - before
    logs = special.gammaln([before, after]) - [before, after] * np.log([k + 1, 13 - k])
    weights = special.softmax(logs.sum(axis=0))
    assert near(result, "k", weights @ k, np.sqrt(weights @ k**2 - (weights @ k) ** 2))


def test_unequal_modes_get_their_weights(cli):
    """The prior's odds of 3 against -3 are e^1.5, and the other unknowns only force sampling."""
    text = "a ~ normal(1,2); [9, 9] ~ normal(a^2, 0.1); up = a > 0"
    more = "; b ~ normal(0,1); c ~ normal(0,1); 0 ~ normal(b + c, 1)"
    for method, typed in (("quadrature", text), ("mcmc", text + more)):
        result = cli.json(f"model '{typed}'")
        assert result["method"] == method
        assert result.row("parameters", "up")["mean"] == pytest.approx(special.expit(1.5), abs=0.04)
        assert "2 separate modes" in result["notes"][0]


@pytest.mark.parametrize("prior", ["normal(0, 10)", "integers(-5, 9)"])
def test_a_rounded_value_far_out_keeps_its_pull(cli, prior):
    y, mu = np.array([1, 0, -1, 1, 0, 0, 14]), np.linspace(-5, 9, 15 if "int" in prior else 2000)
    gaps = np.abs(y - mu[:, None])
    weights = (stats.norm.sf(gaps - 0.5) - stats.norm.sf(gaps + 0.5)).prod(axis=1)
    weights *= 1 if "int" in prior else stats.norm.pdf(mu, 0, 10)
    text = f"mu ~ {prior}; 1 ~ bernoulli(phi(y + 0.5 - mu) - phi(y - 0.5 - mu))"
    result = cli.json(f"model '{text}'", "y\n" + "\n".join(map(str, y)))
    assert summary(result, "mu")[0] == pytest.approx(np.average(mu, weights=weights), rel=1e-5)


@pytest.mark.parametrize("mean", ["a[id]^2", "(a[id] - 7)^2"])
def test_a_thousand_modes_are_refused(cli, mean):
    table = "id,y\n" + "".join(f"{k},25\n" for k in range(10))
    line = f"model 'a[id] ~ normal({1 if mean[0] == 'a' else 8}, 3); y ~ normal({mean}, 0.1)'"
    assert "more than 24 separate modes" in cli.error(line, table, code=3)


def test_the_sampler_reaches_the_wide_mouth_of_a_funnel(cli):
    text = "a ~ flat(); b ~ flat(); s ~ halfflat(); [1, 2, 4, 3] ~ normal(a + b*[1, 2, 3, 4], s)"
    _, sd, _, _, upper = summary(cli.json(f"model '{text}'"), "s")
    assert stats.invgamma(0.5, scale=0.9).sf(upper**2) == pytest.approx(0.025, abs=0.01)
    assert sd is None


def test_data_that_overrule_their_priors(cli):
    """Another mode, which calls the data noise, is far lower but much easier to reach."""
    x = np.linspace(-2, 2, 400)
    y = 30 + 20 * x + np.random.default_rng(1).normal(0, 0.1, 400)
    table = "x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True))
    text = "a ~ normal(0,1); b ~ normal(0,1); s ~ halfcauchy(1); y ~ normal(a + b*x, s)"
    assert near(cli.json(f"model '{text}'", table), "a", y.mean() - 30 * 0.1**2 / 400, 0.0047)


def test_a_mixture_whose_labels_can_swap(cli):
    data = np.random.default_rng(1).normal([-4] * 20 + [5] * 40).round(2)
    text = "a ~ normal(0,10); b ~ normal(0,10); w ~ beta(1,1); low = min(a, b); "
    text += "y ~ w*normal(a, 1) + (1-w)*normal(b, 1)"
    result = cli.json(f"model '{text}'", "y\n" + "\n".join(map(str, data)))
    assert near(result, "low", data[:20].sum() / 20.01, 20.01**-0.5)
    assert result.row("parameters", "w")["mean"] == pytest.approx(0.5, abs=0.03)


def test_the_sampler_is_calibrated(cli):
    """With truths drawn from the prior, their ranks among the draws are uniform."""
    rng, ranks = np.random.default_rng(7), []
    text = "s ~ halfnormal(1); t[g] ~ normal(0, s); y ~ poisson(3 * exp(t[g]))"
    for _ in range(12):
        scale = abs(rng.normal())
        effects = rng.normal(0, scale, 6)
        rows = "".join(f"{g},{y}\n" for g, y in enumerate(rng.poisson(3 * np.exp(effects))))
        cli.json(f"model '{text}' --draws 400 --draws-file d.csv", f"g,y\n{rows}")
        draws = np.loadtxt("d.csv", delimiter=",", skiprows=1)[:, 2:]
        ranks.append((draws < [scale, *effects]).mean(axis=0))
    assert stats.kstest(np.ravel(ranks), "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    "text",
    [
        "a ~ flat(); 0 ~ binomial(5, logistic(a))",
        "m ~ flat(); s ~ halfflat(); [1, 2] ~ normal(m, s)",
        "a ~ flat(); b ~ flat(); s ~ halfnormal(1); [1, 2, 4] ~ normal(a + b, s)",
        "a ~ flat(); b ~ flat(); c ~ flat(); [0,1,0,1] ~ bernoulli(logistic(a + b*[1,3,2,4] + "
        "c*[1,1,0,0]))",
        "a ~ flat(); b = 2 * a",
        "m ~ flat(); s ~ flat(); [3, 3] ~ normal(m, exp(s))",
        "a ~ flat(); b ~ flat(); s ~ halfflat(); [1, 2, 4] ~ normal(a + b*[1, 2, 3], s)",
        "a ~ flat(); [-30, -31, 30, 31] ~ 0.5*normal(a, 1) + 0.5*normal(30, 1)",
        "m ~ gamma(1, 1); shape ~ halfflat(); [0, 0, 90, 2] ~ negbinomial(m, shape)",
        "m ~ flat(); s ~ halfflat(); a ~ normal(m,s); b ~ normal(m,s); 1 ~ t(3,a,1); 2 ~ t(3,b,1)",
    ],
)
def test_an_improper_posterior_is_refused(cli, text):
    assert "improper" in cli.error(f"model '{text}' --no-data", code=3)


@pytest.mark.parametrize(
    ("priors", "named"),
    [
        ("m ~ flat(); s ~ flat(); u[g] ~ normal(m, exp(s)); p[g] = logistic(u[g])", "s"),
        ("a ~ halfflat(); b ~ halfflat(); p[g] ~ beta(a, b)", "a, b"),
        ("a ~ flat(); b ~ flat(); p[g] ~ beta(exp(a), exp(b))", "a, b"),
        ("m ~ beta(1, 1); k ~ halfflat(); p[g] ~ beta(m*k, (1-m)*k)", "k"),
    ],
)
def test_levels_that_can_shrink_to_one_value_leave_a_flat_prior_improper(cli, priors, named):
    """The groups differ so much that no chain would wander out to where they are all alike."""
    table = "g,y\n" + "".join(f"{g},{y}\n" for g, y in enumerate([5, 20, 35, 50, 70, 90]))
    error = cli.error(f"model '{priors}; y ~ binomial(100, p[g])'", table, code=3)
    assert f"improper, or too nearly so to integrate, along {named}." in error


def test_flat_priors_that_the_data_do_pin_down_are_allowed(cli):
    result = cli.json("model 'm ~ flat(); s ~ flat(); [1e9, 2e9, 6e9] ~ normal(m, exp(s))'")
    exact = stats.t(2, 3e9, np.sqrt(7 / 3) * 1e9)
    assert summary(result, "m")[2:] == pytest.approx(of(exact)[2:], rel=1e-3)
    text = "m ~ flat(); s ~ halfflat(); t[site] ~ normal(m, s); y ~ normal(t[site], se)"
    assert cli.json(f"model '{text}' --draws 400", SITES)["method"] == "mcmc"


@pytest.mark.parametrize(
    "likelihood", ["1 ~ bernoulli(r^died * exp(-r*t))", "1*died ~ poisson(r*t)"]
)
def test_a_likelihood_written_as_events_is_not_checked_as_data(cli, likelihood):
    table = "t,died\n" + "1,1\n3,1\n30,0\n" * 20
    result = cli.json(f"model 'r ~ gamma(1, 1); {likelihood}'", table)
    assert summary(result, "r") == pytest.approx(of(stats.gamma(41, scale=1 / 681)), rel=1e-4)
    assert result["trusted"]


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("ill ~ bernoulli(0.01); 1 ~ bernoulli(if(ill, 0.99, 0.09))", "of ill = 1 is 10"),
        ("x ~ normal(0, 1); up = x > 0", "of up (x > 0) is about "),
        ("x = 2; y = x + 2", "Nothing is unknown: y is 4."),
        ("m ~ flat(); [-8, 8] ~ cauchy(m, 1)", "its median is 0."),
        ("m ~ normal(0, 1); 10 ~ normal(m, 1)", "The values of statement 2 lie much further"),
    ],
)
def test_the_summary_suits_the_quantity(cli, text, sentence):
    assert sentence in cli.json(f"model '{text}'")["summary"]


def test_an_infinite_sd_is_left_empty(cli):
    assert summary(cli.json("model 'x ~ t(2, 0, 1)'"), "x")[:2] == [0, None]


def test_robustness_halves_and_doubles_each_width(cli):
    result = cli.json("model 'm ~ normal(0, 2); 10 ~ normal(m, 2)' --robustness")
    assert result.column("robustness", "case") == ["as given", "narrower", "wider"]
    assert result.column("robustness", "m") == pytest.approx([5, 2, 8], rel=1e-5)
    assert result["robust"] is False
    assert "has none" in cli.error("model 'm ~ flat(); 1 ~ normal(m, 2)' --robustness")


def test_the_working_names_each_role(cli):
    text = "m ~ normal(0, 2); y ~ normal(m, se); new ~ normal(m, 1); d = 2 * m"
    result = cli.json(f"model '{text}' --explain --evidence", SITES)
    evidence = stats.multivariate_normal(cov=4 + np.diag(ERRORS**2)).pdf(EFFECTS)
    assert result["explanation"][:5] == [
        "Observed: 'y' (6 values).",
        "Unknown: m.",
        "Predicted, as no data depend on them: new.",
        "Defined: d = 2 * m.",
        "Joint density: normal(m | 0, 2) * prod(normal(y | m, se), 6 terms).",
    ]
    assert f"is {evidence:.4g}." in result["explanation"][-1]


@pytest.fixture
def figures_of(cli, monkeypatch):
    real = model.figures

    def figures(line, stdin=""):
        drawn = []
        monkeypatch.setattr(model, "figures", lambda *given: drawn.extend(real(*given)) or drawn)
        return cli.json(f"{line} --plot", stdin), drawn

    return figures


def test_the_plot_shows_prior_and_posterior(figures_of):
    _, [chart] = figures_of("model 'p ~ beta(3, 5); 5 ~ binomial(6, p)'")
    posterior, prior = chart.series
    assert (posterior.label, prior.label) == ("posterior", "prior")
    assert posterior.y == pytest.approx(stats.beta(8, 6).pdf(posterior.x), abs=1e-4)
    assert prior.y == pytest.approx(stats.beta(3, 5).pdf(prior.x))
    assert chart.bands[0].x[[0, -1]] == pytest.approx(stats.beta(8, 6).interval(0.95), abs=1e-5)


def test_the_plots_of_whole_numbers_and_of_levels(figures_of):
    _, [bars] = figures_of("model 'n ~ integers(2, 4); 3 ~ integers(1, n)'")
    assert bars.labels[2:4] == ["4, posterior", "2, prior"]
    assert bars.values == pytest.approx([0, 4 / 7, 3 / 7, 1 / 3, 1 / 3, 1 / 3], abs=0.005)
    _, [chart] = figures_of("model 'n ~ integers(1, 20); 1 ~ integers(1, n)'")
    n = np.arange(1, 21)
    assert list(chart.series[0].x) == list(n)
    assert chart.series[0].y == pytest.approx(1 / n / (1 / n).sum())
    result, drawn = figures_of("model 't[site] ~ normal(0, 9); y ~ normal(t[site], se)'", SITES)
    assert list(drawn[0].labels) == list("ABCDEF")
    assert list(drawn[0].lower) == result.column("parameters", "lower")
    assert drawn[0].estimates == pytest.approx(EFFECTS * 81 / (81 + ERRORS**2), abs=1)


def test_whole_numbers_alone_follow_their_exact_odds(cli):
    result = cli.json("model 'z[site] ~ bernoulli(0.3); y ~ normal(15*z[site], se)'", SITES)
    odds = 0.3 / 0.7 * stats.norm.pdf(EFFECTS, 15, ERRORS) / stats.norm.pdf(EFFECTS, 0, ERRORS)
    error = 0.5 / result["inputs"]["draws"] ** 0.5
    assert result.column("parameters", "mean") == pytest.approx(odds / (1 + odds), abs=4 * error)
