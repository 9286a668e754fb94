from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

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
def test_one_uncertain_input_maps_its_quantiles(cli, a, b):
    result = cli.json(TEXTBOOK.replace("1%", f"beta:{a},{b}"))
    prevalence = stats.beta(a, b)

    def ppv(p):
        return 35 * p / (35 * p + 1 - p)

    ends = ppv(prevalence.ppf([0.025, 0.975]))
    assert [result["ppv_lower"], result["ppv_upper"]] == approx(ends, 1e-6)
    mean = integrate.quad(lambda u: ppv(prevalence.ppf(u)), 0, 1)[0]
    assert result["ppv"] == approx(mean, 1e-6)


def test_a_study_against_integration_over_its_sensitivity(cli):
    result = cli.json("diagnostic-test --prevalence 0.1 --tp 44 --fn 7 --fp 13 --tn 45")
    sensitivity, false_positives = stats.beta(45, 8), stats.beta(14, 46)
    odds = result["ppv_lower"] / (1 - result["ppv_lower"])
    assert sensitivity.expect(lambda s: false_positives.sf(s / 9 / odds)) == approx(0.025, 1e-6)
    assert result["lr_positive"] == approx(45 / 53 * false_positives.expect(np.reciprocal))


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
