"""The numbers in the pictures, steps and sentences, from their textbook equations."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayescli.phrases import between, number, percent

COIN = "bayes-factor coin --heads 14 --flips 20 --prior beta:2,3"
T_TEST = "bayes-factor t-test --t 2.5 --n 12 --n2 20"
CORRELATION = "bayes-factor correlation --r 0.5 --n 15"
TABLE = "bayes-factor contingency --cells '9,4;3,12'"
COUNTS = "bayes-factor counts --counts 7,2,3 --null 1/2,1/4,1/4 --prior dirichlet:3,1,2"


def steps(cli, line):
    return " ".join(cli.json(f"{line} --explain")["explanation"])


@pytest.mark.parametrize("line", [COIN, T_TEST, CORRELATION, TABLE, COUNTS])
def test_the_odds_point_the_same_way_everywhere(cli, figures, line):
    line += " --prior-odds 3"
    result, text = cli.json(line), steps(cli, line)
    bf, p_null = result["bf10"], 1 / (1 + 3 * result["bf10"])
    assert f"bf10 = {number(bf)}. Some books quote its inverse, bf01 = {number(1 / bf)}." in text
    assert f"odds of {number(3 * bf)} for the alternative" in text
    assert f"the null has a probability of {percent(p_null)}" in text
    bars = figures(line)[-1]
    assert dict(zip(bars.labels, bars.values, strict=True)) == approx(
        {"null": p_null, "alternative": 1 - p_null}
    )


@pytest.mark.parametrize("line", [COIN, T_TEST, CORRELATION, TABLE, COUNTS])
def test_the_width_curve_passes_through_the_cases(cli, figures, line):
    result = cli.json(f"{line} --robustness")
    given, curve, *_ = figures(f"{line} --robustness")[1].series
    expected = [result.row("robustness", case)["bf10"] for case in ("narrower", "wider")]
    assert 10 ** np.interp([0.5, 2], curve.x, curve.y) == approx(expected)
    assert 10 ** given.y[0] == approx(result["bf10"])


@pytest.mark.parametrize(
    ("line", "prior", "likelihood"),
    [
        (COIN, stats.beta(2, 3).pdf, lambda p: stats.binom.pmf(14, 20, p)),
        (T_TEST, stats.cauchy(0, 0.5**0.5).pdf, lambda d: stats.nct.pdf(2.5, 30, d * 7.5**0.5)),
        (CORRELATION, stats.uniform(-1, 2).pdf, lambda r: (1 - r**2) ** 7 / (1 - r / 2) ** 13.5),
    ],
)
def test_the_drawn_curves_are_prior_and_posterior(cli, figures, line, prior, likelihood):
    posterior, drawn_prior, null = figures(line)[0].series
    x = posterior.x
    product = prior(x) * likelihood(x)
    assert drawn_prior.y == approx(prior(x))
    assert posterior.y == approx(product / np.trapezoid(product, x), rel=0.01)
    heights = [np.interp(null.x[0], x, curve.y) for curve in (drawn_prior, posterior)]
    assert heights[0] / heights[1] == approx(cli.json(line)["bf10"], rel=0.005)


def test_the_steps_hold_both_evidences(cli):
    text = steps(cli, COIN)
    assert f"at p = 0.5 that is {number(stats.binom.pmf(14, 20, 0.5))}." in text
    assert f"averaged over it is {number(stats.betabinom.pmf(14, 20, 2, 3))}." in text

    text, null = steps(cli, T_TEST), stats.t.pdf(2.5, 30)
    assert "N = 12 * 20 / 32 = 7.5." in text
    assert f"density of this t is {number(null)}." in text
    assert f"by quadrature, is {number(null * cli.json(T_TEST)['bf10'])}." in text

    assert "(1 - rho^2)^7 (1 - r rho)^-13.5" in steps(cli, CORRELATION)

    text, counts = steps(cli, COUNTS), [7, 2, 3]
    null = stats.multinomial.pmf(counts, 12, [0.5, 0.25, 0.25])
    assert f"their probability is {number(null)}." in text
    assert f"it is {number(stats.dirichlet_multinomial.pmf(counts, [3, 1, 2], 12))}." in text


def test_a_tables_steps_and_shares(cli, figures):
    text, together = steps(cli, TABLE), stats.hypergeom.pmf(9, 28, 12, 13) / 29
    assert f"is then {number(1 / 14 / 16)}, with" in text
    assert f"12 and 16. The probability of the table is then {number(together)}." in text
    forest, shares = figures(TABLE)[0], stats.beta([10, 4], [5, 13])
    assert forest.labels == ["column 1 in row 1", "column 1 in row 2"]
    expected = np.array([shares.mean(), *shares.interval(0.95)])
    assert np.array([forest.estimates, forest.lower, forest.upper]) == approx(expected)


def test_an_alignments_curve_and_steps(cli, figures):
    line = "bayes-factor counts --alignment examples/alignment.fasta --null equal"
    sites = cli.json(line)["sites"]
    [curve] = figures(line)[0].series
    assert curve.y[::2] == approx([site["p_conserved"] for site in sites])
    assert curve.x[::2] == approx([site["site"] - 0.5 for site in sites])
    top = max(sites, key=lambda site: site["log_bf10"])
    counts = [top[base] for base in "ACGT"]
    null = stats.multinomial.pmf(counts, sum(counts), [0.25] * 4)
    text = steps(cli, line)
    assert f"Site {top['site']}, the most conserved" in text
    assert f"those counts have the probability {number(null)}," in text
    assert f"they have the probability {number(null * np.exp(top['log_bf10']))}." in text


@pytest.mark.parametrize("line", [T_TEST, CORRELATION])
def test_the_effect_is_that_of_the_drawn_posterior_on_both_sides(cli, figures, line):
    result = cli.json(f"{line} --level 0.8 --alternative less --explain")
    median, *ends = (result[f"effect_{key}"] for key in ("median", "lower", "upper"))
    curve = figures(line)[0].series[0]
    areas = np.cumsum(np.diff(curve.x) * (curve.y[1:] + curve.y[:-1]) / 2)
    assert np.interp([median, *ends], curve.x[1:], areas) == approx([0.5, 0.1, 0.9], abs=0.001)
    assert f"about {number(median, 3)}, and {between(*ends)} with 80%" in result["summary"]
    assert f"median of {number(median)} and its 80%" in result["explanation"][-2]
