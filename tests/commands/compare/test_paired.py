"""`compare paired`."""

import re

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayescli.core.comparison.paired import PairedDifference

ANSWERS = "compare paired --columns old,new examples/answers.csv"
OLD, NEW = np.array([10.2, 31.5, 7.7, 50.1, 22.0, 13.4]), np.array([11, 33, 7.5, 53, 22.9, 14])
NUMBERS = "old,new\n" + "".join(map("{},{}\n".format, OLD, NEW))


def _dirichlet_differences(wins, losses, ties):
    cells = np.random.default_rng(0).dirichlet([wins + 1, losses + 1, ties + 2], 500_000)
    return cells[:, 0] - cells[:, 1]


def test_twenty_wins_and_five_losses_are_decisive_only_when_paired(cli):
    result = cli.json(f"{ANSWERS} --above 2% --below 1% --rope=-1%,2%")
    assert (result["n"], result["wins"], result["losses"]) == (500, 20, 5)
    assert result["p_better"] == approx(stats.binom.cdf(20, 26, 0.5))
    assert [result[k] for k in ("difference", "first_mean", "second_mean")] == approx(
        [15 / 504, 0.81, 0.84]
    )
    draws = _dirichlet_differences(20, 5, 475)
    assert [result["lower"], result["upper"]] == approx(
        np.quantile(draws, [0.025, 0.975]), abs=2e-4
    )
    chances = [(draws > 0.02).mean(), (draws < 0.01).mean(), (abs(draws - 0.005) < 0.015).mean()]
    assert [result[key] for key in ("p_above", "p_below", "p_rope")] == approx(chances, abs=0.002)
    assert f"new - old is above 0.02 is {result['p_above']:.1%}" in result["summary"]
    assert cli.json("compare proportions A=405/500 B=420/500")["p_best"] == approx(0.89, abs=0.005)


def test_without_items_the_difference_has_its_closed_form():
    # Two cells of a uniform Dirichlet on four: P(difference > t) = (1 - t)^3 / 2.
    prior, t = PairedDifference(0, 0, 0), np.array([1e-6, 0.1, 0.5, 0.99])
    assert prior.sf(t) == approx((1 - t) ** 3 / 2, rel=1e-6)
    assert prior.sf(-t) == approx(1 - (1 - t) ** 3 / 2, rel=1e-6)
    assert prior.pdf(-t) == approx(1.5 * (1 - t) ** 2, rel=1e-6)
    assert prior.variance == approx(0.1)


@pytest.mark.parametrize("kind", ["eti", "hdi"])
@pytest.mark.parametrize("counts", [(3e6, 2e6, 1e9), (6e6, 4e6, 0)])
def test_huge_counts_reach_the_normal_limit(counts, kind):
    posterior = PairedDifference(*counts)
    ends = (np.array(posterior.interval(0.95, kind)) - posterior.mean) / posterior.sd
    assert ends == approx([-1.959964, 1.959964], abs=1e-3)


def test_numbers_give_the_paired_t_interval(cli):
    result, test = cli.json("compare paired --columns old,new", NUMBERS), stats.ttest_rel(NEW, OLD)
    assert [result["lower"], result["upper"]] == approx(list(test.confidence_interval()))
    assert result["p_better"] == approx(1 - test.pvalue / 2)
    assert (result["difference"], result["notes"]) == (approx((NEW - OLD).mean()), [])


def test_swapping_the_columns_and_the_goal_keeps_the_verdict(cli):
    high = cli.json(ANSWERS)
    low = cli.json("compare paired --columns new,old --lower-is-better examples/answers.csv")
    assert [low[key] for key in ("p_better", "wins", "lower")] == approx(
        [high["p_better"], high["wins"], -high["upper"]]
    )


@pytest.mark.parametrize(
    ("yes", "no", "flag"),
    [("TRUE", "FALSE", ""), ("pass", "fail", "--positive pass"), (1, 2, "--positive 1")],
)
def test_labels_count_as_outcomes(cli, yes, no, flag):
    rows = f"old,new\n{no},{yes}\n{no},{yes}\n{no},{no}\n{no},\n"
    result = cli.json(f"compare paired --columns old,new {flag}", rows)
    assert [result[key] for key in ("n", "difference", "p_better")] == approx([3, 2 / 7, 7 / 8])


def test_every_group_gets_the_model_of_the_whole_table(cli):
    rows = "g,old,new\na,0,1\na,1,1\na,0,1\nb,0.5,1\nb,1,1\nb,0,0.5\n"
    result = cli.json("compare paired --columns old,new --by g", rows)
    assert result.column("results", "difference") == approx([2 / 3, 1 / 3])


def test_a_dominant_item_is_named(cli):
    rows = "old,new\n" + "1,1.1\n2,1.8\n" * 15 + "900,700\n"
    result = cli.json("compare paired --columns old,new --robustness", rows)
    assert "line 32" in result.row("doubts", "few")["message"]
    assert (result["robust"], result["trusted"]) == (False, False)


def test_the_picture_and_steps_of_outcomes(report_of):
    report, draws = report_of(ANSWERS), _dirichlet_differences(20, 5, 475)
    [chart], steps = report.figures(), " ".join(report.steps())
    [curve], [band] = chart.series, chart.bands
    near = [(abs(draws - x) < 0.001).mean() / 0.002 for x in curve.x[::40]]
    assert curve.y[::40] == approx(near, abs=0.6)
    assert [band.x[0], band.x[-1]] == approx([report.values["lower"], report.values["upper"]])
    assert re.search(
        r"new is positive on 20, only old on 5, .* on 475.*\(20 - 5\) / \(500 \+ 4\)", steps
    )
    assert "beta(21,6)" in steps
    cases = {case.name: case.values["p_better"] for case in report.robustness().cases}
    shapes = {"as given": 1, "jeffreys": 0.5, "narrower": 2}
    assert cases == approx({name: stats.beta.sf(0.5, 20 + a, 5 + a) for name, a in shapes.items()})


def test_the_picture_and_steps_of_numbers(report_of):
    report, gaps = report_of("compare paired --columns old,new", NUMBERS), NEW - OLD
    [curve] = report.figures()[0].series
    assert curve.y == approx(stats.t.pdf(curve.x, 5, gaps.mean(), stats.sem(gaps)))
    steps = " ".join(report.steps())
    assert f"the mean {gaps.mean():.4g} and the sd {gaps.std(ddof=1):.4g}" in steps
    assert re.search(f"5 degrees .* error {stats.sem(gaps):.4g}", steps)
    cases = {case.name: case.values["p_better"] for case in report.robustness().cases}
    assert cases["wider variance"] < cases["as given"] < cases["narrower variance"]


@pytest.mark.parametrize(
    ("columns", "rows", "cause", "code"),
    [
        ("old", NUMBERS, "two columns", 2),
        ("old,old", NUMBERS, "twice", 2),
        ("old,newer", NUMBERS, "'newer'", 2),
        ("old,new", "old,new\nyes,1.5\nno,2\n", "same kind", 2),
        ("old,new", "old,new\n0.1,0.3\n0.2,0.4\n0.7,0.9\n", "0.2 on every item", 3),
    ],
)
def test_bad_input_names_its_cause(cli, columns, rows, cause, code):
    assert cause in cli.error(f"compare paired --columns {columns}", rows, code)
