"""The numbers in the pictures and steps of `classify`, `select` and `bic`, worked out afresh."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import special

FORMULAS = ["price ~ 1", "price ~ rooms", "price ~ age", "price ~ rooms + age"]
FEW = "price,rooms,age\n5,1,9\n7,2,4\n6,2,8\n9,3,7\n8,4,5\n12,4,1\n9,5,6\n10,3,5\n"
FRUIT = "y,colour,size\n" + "".join(
    f"{y},{colour},{size}\n"
    for y, colours, sizes in [
        ("apple", "rrrrrrrg", [1, 2, 3, 2, 1, 3, 2, 6]),
        ("pear", "gggr", [6, 7, 8, 2]),
    ]
    for colour, size in zip(colours, sizes, strict=True)
)


@pytest.fixture
def shown(cli, monkeypatch):
    """A call's result, its bars by their title, and its steps by their first words."""

    def run(line, rows=""):
        figures = []
        monkeypatch.setattr(
            "bayescli.outputs.text_plots.text_plots", lambda drawn, _: figures.extend(drawn) or ""
        )
        result = cli.json(f"{line} --plot --figure all --explain", rows)
        bars = {f.title: dict(zip(f.labels, f.values, strict=True)) for f in figures}
        return result, bars, dict(step.split(": ", 1) for step in result["explanation"])

    return run


def numbers(text):
    return [float(x) for x in re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", text)]


def least_squares(tmp_path):
    (tmp_path / "few.csv").write_text(FEW)
    return [smf.ols(formula, pd.read_csv("few.csv")).fit() for formula in FORMULAS]


def test_select(shown, tmp_path):
    fits = least_squares(tmp_path)
    factors = np.array(
        [9 ** ((7 - f.df_model) / 2) / (1 + 8 * (1 - f.rsquared)) ** 3.5 for f in fits]
    )
    chances = factors / factors.sum()
    inclusion = {"age": chances[2] + chances[3], "rooms": chances[1] + chances[3]}
    _, bars, steps = shown("select 'price ~ rooms + age' few.csv")
    labels = ["1", "rooms", "age", "rooms + age"]
    assert bars["Model probabilities"] == approx(dict(zip(labels, chances, strict=True)))
    assert bars["Inclusion probabilities"] == approx(inclusion)
    assert numbers(steps["Likelihood"]) == numbers(steps["Prior"]) == [8]
    evidence = steps["Evidence"].split(f"'{FORMULAS[factors.argmax()]}' has")[1]
    assert numbers(evidence)[:2] == approx([factors.max(), np.log(factors.max())], 1e-3)
    assert numbers(steps["Posterior"]) == approx([4, 4, 100 * chances.max()], 1e-2)
    said = {name: float(p) for p, name in re.findall(r"([\d.]+) for (\w+)", steps["Averaging"])}
    assert said == approx(inclusion, 1e-3)
    assert list(said) == sorted(inclusion, key=inclusion.get, reverse=True)


def test_the_cases_of_select_robustness_are_what_they_are_called(cli, tmp_path):
    least_squares(tmp_path)
    line = "select 'price ~ rooms + age' few.csv --g 20"
    result = cli.json(f"{line} --robustness")
    for case, g in (("narrower", 5), ("wider", 80), ("unit-information", 8)):
        alone = cli.json(line.replace("20", str(g)))
        assert result.row("robustness", case)["probability"] == approx(alone["probability"])


def test_bic(shown, tmp_path):
    fits, parameters = least_squares(tmp_path), np.array([2, 3, 3, 4])
    logliks = np.array([fit.llf for fit in fits])
    scores = logliks - parameters / 2 * np.log(8)
    chances, best = special.softmax(scores), scores.argmax()
    result, bars, steps = shown(f"bic {' '.join(map(repr, FORMULAS))} few.csv")
    [drawn] = bars.values()
    assert drawn == approx(dict(zip(FORMULAS, chances, strict=True)))
    assert numbers(steps["Likelihood"]) == approx([*logliks, *parameters], 1e-5)
    penalty = [-2, logliks[best], parameters[best], np.log(8), -2 * scores[best]]
    assert numbers(steps["Penalty"].split("that is")[1])[:5] == approx(penalty, 1e-5)
    assert numbers(steps["Conventions"].split("score")[1]) == approx(scores, 1e-5)
    assert numbers(steps["Posterior"].split("gives")[1])[:4] == approx(chances, 1e-3)
    lead = 2 * np.diff(np.sort(scores))[-1]
    assert numbers(result["summary"]) == approx([lead, 100 * chances[best]], 1e-2)


def test_classify(shown):
    result, bars, steps = shown("classify y --smoothing 0.5", FRUIT)
    # The green, large apple and the red, small pear are the two that look like the other class.
    assert bars["Held-out rows classified rightly"] == approx({"apple": 7 / 8, "pear": 3 / 4})
    green, red = (3.5 / 5) / (1.5 / 9), (7.5 / 9) / (1.5 / 5)
    telling = {"colour[g]: pear": green, "colour[r]: apple": red}
    assert bars["Most telling features"] == approx(telling)
    assert numbers(steps["Prior"]) == approx([2 / 3, 1 / 3], 1e-3)
    assert "'colour[g]: pear'" in steps["Likelihood of a level or word"]
    assert numbers(steps["Likelihood of a level or word"]) == approx([0.5, 0.5, green], 1e-3)
    apples, pears = np.array([1, 2, 3, 2, 1, 3, 2, 6]), np.array([6, 7, 8, 2])
    sizes = np.append(apples, pears)
    prior = (8 * apples.var() + 4 * pears.var()) / 12 + sizes.var() / 1000
    centre = (apples.sum() + 0.01 * sizes.mean()) / 8.01
    squares = prior + 8 * apples.var() + 0.08 / 8.01 * (apples.mean() - sizes.mean()) ** 2
    expected = [centre, np.sqrt(squares / 9 * 9.01 / 8.01), 9]
    assert numbers(steps["Likelihood of a number"]) == approx(expected, 1e-3)
    assert numbers(steps["Check"]) == [10, 12]
    assert numbers(result["summary"]) == approx([12, 100 * 10 / 12, 100 * 8 / 12], 1e-2)


def test_the_cases_of_classify_robustness_are_what_they_are_called(cli):
    result = cli.json("classify y --smoothing 2 --class-prior 0.9,0.1 --robustness", FRUIT)
    priors = {row["case"]: numbers(row["prior"]) for row in result["robustness"]}
    assert priors == {
        "as given": [0.9, 0.1, 2],
        "narrower": [0.9, 0.1, 8],
        "wider": [0.9, 0.1, 0.5],
        "uniform": [0.5, 0.5, 2],
        "observed": [0.667, 0.333, 2],
    }
