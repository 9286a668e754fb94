from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from bayescli.core.distributions import Beta
from bayescli.core.uncertain_screening import UncertainScreening

TEXTBOOK = "diagnostic-test --prevalence 1% --sensitivity 87.5% --specificity 97.5%"


def test_the_textbook_screening_test(cli):
    result = cli.json(f"{TEXTBOOK} --results pos,pos,neg")
    assert round(result["ppv"], 4) == 0.2612
    assert round(result["p_disease_given_negative"], 4) == 0.0013
    odds = 1 / 99 * 35**2 * (0.125 / 0.975)
    assert result["p_disease"] == approx(odds / (1 + odds), 1e-14)
    assert result.column("frequencies", "positive") == [87.5, 247.5, 335]


def test_a_nearly_perfect_and_a_perfect_test(cli):
    line = "diagnostic-test --prevalence 0.1 --sensitivity 0.9 --specificity"
    assert cli.json(f"{line} 0.999999999999")["lr_positive"] == approx(9e11, 1e-14)
    perfect = cli.json(f"{line} 1")
    assert (perfect["ppv"], perfect["lr_positive"]) == (1, None)


def test_many_results_do_not_underflow(cli):
    results = ",".join(["pos", "neg"] * 600)
    line = f"diagnostic-test --prevalence .2 --sensitivity .9 --specificity .9 --results {results}"
    assert cli.json(line)["p_disease"] == approx(0.2)


def test_contradictory_results_of_a_perfect_test(cli):
    line = "diagnostic-test --prevalence .2 --sensitivity 1 --specificity 1 --results pos,neg"
    assert "impossible" in cli.error(line)


@pytest.mark.parametrize(("a", "b"), [(2, 200), (0.5, 50), (3e6, 7e8)])
def test_a_positive_also_informs_an_uncertain_prevalence(cli, a, b):
    result = cli.json(TEXTBOOK.replace("1%", f"beta:{a},{b}"))
    chance = 35 * a / (35 * a + b)
    assert result["ppv"] == approx(chance, 1e-12)
    ends = np.array([result["ppv_lower"], result["ppv_upper"]])
    prevalence = ends / (ends + 35 * (1 - ends))
    if_sick, if_well = stats.beta.cdf(prevalence, a + 1, b), stats.beta.cdf(prevalence, a, b + 1)
    assert chance * if_sick + (1 - chance) * if_well == approx([0.025, 0.975], 1e-5)


def test_a_study_without_errors_does_not_make_a_perfect_test(cli):
    study = "--tp 50 --fn 0 --fp 0 --tn 50"
    result = cli.json(f"diagnostic-test --prevalence 0.001 {study} --results pos,pos")
    assert (result["lr_positive"], result["lr_negative"]) == approx((51, 1 / 51), 1e-14)
    assert (result["ppv"], result["npv"]) == approx((51 / 1050, 999 * 51 / (999 * 51 + 1)), 1e-14)
    assert result["p_disease"] == approx(51 * 52 / (51 * 52 + 999 * 2), 1e-14)
    sick, _, everybody = result.column("frequencies", "positive")
    assert sick / everybody == approx(result["ppv"])
    assert "is 57%" in result["summary"]


@pytest.mark.parametrize("kind", ["eti", "hdi"])
def test_uncertain_inputs_against_simulated_patients(cli, kind):
    rates = "--prevalence beta:3,20 --sensitivity beta:9,3 --specificity beta:12,2"
    result = cli.json(f"diagnostic-test {rates} --results pos,neg,pos --interval {kind}")
    rng, n = np.random.default_rng(0), 2_000_000
    p, sensitivity, fpr = rng.beta(3, 20, n), rng.beta(9, 3, n), rng.beta(2, 12, n)
    sick = rng.random(n) < p
    alike = rng.binomial(3, np.where(sick, sensitivity, fpr)) == 2
    odds = p / (1 - p) * (sensitivity / fpr) ** 2 * (1 - sensitivity) / (1 - fpr)
    chances = np.sort((odds / (1 + odds))[alike])
    assert result["p_disease"] == approx(sick[alike].mean(), abs=0.004)
    held = int(0.95 * len(chances))
    first = np.argmin(chances[held:] - chances[:-held]) if kind == "hdi" else len(chances) // 40
    ends = [result["p_disease_lower"], result["p_disease_upper"]]
    assert ends == approx(chances[[first, first + held]], abs=0.01)


@pytest.mark.parametrize("results", [(1, 0), (0, 1), (4, 2)])
def test_the_spread_of_the_chance_averages_to_the_chance(results):
    test = UncertainScreening.of(
        prevalence=Beta(1, 300), sensitivity=Beta(51, 1), specificity=Beta(51, 1)
    )
    areas = special.expit(np.linspace(-30, 30, 400_001))
    mean = np.trapezoid(test.spread(*results).quantile(areas), areas)
    assert mean == approx(test.p_disease(*results), 1e-6)


def test_a_shape_too_small_for_an_interval_still_gives_the_chance(cli):
    result = cli.json(TEXTBOOK.replace("1%", "beta:0.01,0.99"))
    assert (result["ppv"], result["ppv_lower"]) == (approx(35 / 134), None)
    assert "no interval" in result["notes"][0]


def _by_enumeration(doors, opened, knows):
    """Every place of the prize and every choice of the host, for a player at door 0."""
    stay = switch = total = Fraction()
    for prize in range(doors):
        choices = [c for c in combinations(range(1, doors), opened) if not (knows and prize in c)]
        for _ in (choice for choice in choices if prize not in choice):
            weight = Fraction(1, len(choices))
            total += weight
            stay += weight * (prize == 0)
            switch += weight * (prize != 0) / (doors - 1 - opened)
    return float(stay / total), float(switch / total)


@pytest.mark.parametrize("host", ["knows", "random"])
@pytest.mark.parametrize(("doors", "opened"), [(3, 1), (6, 2), (7, 5), (4, 0)])
def test_monty_hall_against_enumeration(cli, doors, opened, host):
    result = cli.json(f"monty-hall --doors {doors} --opened {opened} --host {host} --simulate 4e4")
    exact = _by_enumeration(doors, opened, host == "knows")
    assert (result["p_stay"], result["p_switch"]) == approx(exact, 1e-15)
    assert (result["simulated_stay"], result["simulated_switch"]) == approx(exact, abs=0.015)


def test_switching_wins_two_in_three(cli):
    assert cli.json("monty-hall")["p_switch"] == 2 / 3
    assert cli.json("monty-hall --doors 1e15")["p_stay"] == 1e-15
    assert "at most 1" in cli.error("monty-hall --opened 2")
