"""`bayes-factor anova` from the command line."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayescli.phrases import number

MIXED = "bayes-factor anova 'time ~ sleep * task + (1|subject)' examples/reactions.csv"


def table(shape, response, every=0):
    """A row for each a, subject within a, b, c and repeat, less every so many."""
    cells = enumerate(itertools.product(*map(range, shape)), 1)
    rows = [
        f"{response(a, a * shape[1] + s, b, c) + 1.4 * math.sin(i * i):.3f},a{a},s{a}{s},b{b},c{c}"
        for i, (a, s, b, c, _) in cells
        if not every or i % every
    ]
    return "\n".join(["y,a,id,b,c", *rows, ""])


BETWEEN = table((2, 1, 3, 2, 4), lambda a, s, b, c: a + 0.5 * b * c, every=7)
WITHIN = table((2, 4, 3, 1, 1), lambda a, s, b, c: a + 0.6 * b + math.cos(3 * s), every=11)
FULL = "y ~ a + b + c + a:b + a:c + b:c + a:b:c"


def anova(cli, formula, rows, flags=""):
    return cli.json(f"bayes-factor anova '{formula}' {flags}", rows)


def logs(result):
    return {row["model"]: row["log_bf10"] for row in result["models"]}


# From BayesFactor 0.9.12: lmBF(..., method = "simple", iterations = 1e6).
@pytest.mark.parametrize(
    ("formula", "rows", "expected"),
    [
        ("y ~ a * b * c", BETWEEN, {"y ~ a + b": 4.2768, "y ~ b + c + b:c": -3.0270, FULL: 0.6190}),
        (
            "y ~ a * b + (1|id)",
            WITHIN,
            {
                "y ~ a + (1|id)": -0.1554,
                "y ~ a + b + (1|id)": -0.1984,
                "y ~ a + b + a:b + (1|id)": -1.1765,
            },
        ),
    ],
    ids=["three factors", "mixed"],
)
def test_unbalanced_designs_agree_with_bayesfactor(cli, formula, rows, expected):
    found = logs(anova(cli, formula, rows))
    assert {model: found[model] for model in expected} == approx(expected, abs=0.01)


def test_two_groups_are_a_t_test(cli):
    t_test = cli.json("bayes-factor t-test --column y --group a --scale 1", BETWEEN)
    result = anova(cli, "y ~ a", BETWEEN, f"--scale {0.5**0.5}")
    assert result.row("terms", "a")["log_bf_inclusion"] == approx(t_test["log_bf10"], abs=0.003)


def test_terms_are_weighed_over_matched_models(cli):
    result = anova(cli, "y ~ a * b", BETWEEN)
    bf = {model[4:]: math.exp(log) for model, log in logs(result).items()}
    assert result.column("terms", "bf_inclusion") == approx(
        [
            (bf["a"] + bf["a + b"]) / (1 + bf["b"]),
            (bf["b"] + bf["a + b"]) / (1 + bf["a"]),
            bf["a + b + a:b"] / bf["a + b"],
        ]
    )
    shares = sorted((value / sum(bf.values()) for value in bf.values()), reverse=True)
    assert result.column("models", "probability") == approx(shares)
    assert (result["best"], result["probability"]) == (
        f"y ~ {max(bf, key=bf.get)}",
        approx(shares[0]),
    )


def test_a_rerun_is_identical_and_another_seed_is_within_the_error(cli):
    first, other = cli.json(MIXED), cli.json(f"{MIXED} --seed 5")
    assert (first, first["notes"]) == (cli.json(MIXED), [])
    assert 0 < abs(first["log_bf10"] - other["log_bf10"]) < 5 * first["error"] < 0.015


def test_the_sentence_and_the_steps_hold_the_results(cli):
    result = cli.json(f"{MIXED} --explain")
    sleep, _, both = result.column("terms", "bf_inclusion")
    assert f"moderate evidence for sleep ({number(sleep, 3)} to 1)" in result["summary"]
    assert f"weak evidence against sleep:task ({number(1 / both, 3)} to 1)" in result["summary"]
    best, full, *_ = factors = result.column("models", "bf10")
    *_, evidence, posterior, conclusion = result["explanation"]
    assert evidence.endswith(f"bf10 = {number(best)}.")
    assert f"add up to {number(sum(factors))}." in posterior
    assert f"of {number(full)}, against {number(best)} without it" in conclusion
    assert conclusion.endswith(f"The ratio is {number(both)}.")


def test_robustness_halves_and_doubles_the_scale(cli):
    result = anova(cli, "y ~ a + b", BETWEEN, "--robustness")
    for case, scale in (("narrower", 0.25), ("wider", 1)):
        alone = anova(cli, "y ~ a + b", BETWEEN, f"--scale {scale}").row("terms", "b")
        assert result.row("robustness", case)["log_bf[b]"] == alone["log_bf_inclusion"]


def test_the_pictures_show_each_cell_and_each_term(cli, figures):
    means, bars = figures(MIXED)
    rows = np.genfromtxt("examples/reactions.csv", None, delimiter=",", names=True, encoding=None)
    times = rows["time"][(rows["sleep"] == "short") & (rows["task"] == "simple")]
    place = means.within.index("task=simple"), means.levels.index("short")
    expected = times.mean(), *stats.ttest_1samp(times, 0).confidence_interval()
    assert (means.estimates[place], means.lower[place], means.upper[place]) == approx(expected)
    assert 10**bars.values == approx(cli.json(MIXED).column("terms", "bf_inclusion"))


def test_effects_that_differ_between_subjects_are_pointed_out(cli):
    rows = table((1, 8, 2, 1, 12), lambda a, s, b, c: b * (0.6 + 2 * math.cos(2.4 * s)))
    plain = anova(cli, "y ~ b + (1|id)", rows, "--robustness")
    assert "+ (1|id:b)" in plain.row("doubts", "heterogeneity")["remedy"]
    assert (plain["robust"], "No conclusion" in plain["summary"]) == (False, True)
    mended = anova(cli, "y ~ b + (1|id) + (1|id:b)", rows)
    assert mended["trusted"]
    assert plain["terms"][0]["bf_inclusion"] > 3 > 1 > mended["terms"][0]["bf_inclusion"]
    alike = table((1, 8, 2, 1, 12), lambda a, s, b, c: b + math.cos(s))
    assert anova(cli, "y ~ b + (1|id)", alike)["trusted"]


def rows_of(*rows):
    return "y,a,b\n" + "".join(f"{','.join(map(str, row))}\n" for row in rows)


NOISE = np.sin(np.arange(40) ** 2).round(3)


@pytest.mark.parametrize(
    ("formula", "rows", "note"),
    [
        ("y ~ a * b", [(y, i % 3 > 0, i % 3 > 1) for i, y in enumerate(NOISE)], "have no rows"),
        (
            "y ~ a + b",
            [(y, i % 2, f"k{i % 4}") for i, y in enumerate(NOISE)],
            "b settles that of a",
        ),
        ("y ~ a", [(y, i % 4, 0) for i, y in enumerate(NOISE)], "4 levels in no order"),
        ("y ~ a", [(y, f"s{i % 20}", 0) for i, y in enumerate(NOISE)], "write (1|a) instead"),
        ("y ~ a", [(int(y > 0), i % 2, 0) for i, y in enumerate(NOISE)], "only two values"),
    ],
)
def test_notes(cli, formula, rows, note):
    result = anova(cli, formula, rows_of(*rows))
    [found] = result["notes"][: len(result["notes"]) - len(result["doubts"])]
    assert note in found


def test_a_small_noisy_cell_is_doubted(cli):
    rows = [(y * (9 if i < 9 else 1), i < 9, 0) for i, y in enumerate(NOISE)]
    assert "spread" in anova(cli, "y ~ a", rows_of(*rows)).column("doubts", "check")


@pytest.mark.parametrize(
    ("formula", "rows", "code", "message"),
    [
        ("y ~ a + a:b", WITHIN, 2, "Write a * b"),
        ("y ~ (1|id)", WITHIN, 2, "needs a factor"),
        ("y ~ b + (b|id)", WITHIN, 2, "add (1|id:a)"),
        ("y ~ a + (1|a)", WITHIN, 2, "just as a does"),
        ("y ~ b + (1|id:b)", WITHIN, 2, "several rows each"),
        ("y ~ c", WITHIN, 2, "in every row"),
        ("a ~ b", WITHIN, 2, "contingency"),
        ("y ~ log(a)", rows_of((1, 1, 1), (2, 2, 2)), 2, "takes factors"),
        ("y ~ a", rows_of(*((y, i, 0) for i, y in enumerate(NOISE))), 2, "write (1|a)"),
        ("y ~ a", rows_of((1, "p", 0), (1, "q", 0), (1, "q", 0)), 3, "constant"),
        ("y ~ a", rows_of((1, "p", 0), (2, "q", 0), (2, "q", 0)), 3, "perfectly"),
        ("y ~ a", rows_of(*[(1, "p", 0), (2, "q", 0)] * 50), 3, "perfectly"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(cli, formula, rows, code, message):
    assert message in cli.error(f"bayes-factor anova '{formula}'", rows, code)
