"""`--weight` gives the answer of the expanded table, without ever expanding it."""

import numpy as np
import pytest

from bayescli.inputs.tables.weights import MAX_REPEATED_ROWS

HEADER = "arm,site,ok,guess,k,n,x,y"
ROWS = {
    "A,s,1,1,3,9,0.5,2.5": 7,
    "A,t,0,1,1,7,1.5,3.25": 12,
    "A,t,1,0,2,8,0.25,1.5": 3,
    "B,s,0,0,4,9,2.5,4.5": 9,
    "B,s,1,1,2,6,1.25,3.5": 2,
    "B,t,1,1,5,8,3.5,4.25": 14,
}
EXPANDED = f"{HEADER}\n" + "".join(f"{row}\n" * count for row, count in ROWS.items())
COMMANDS = [
    "credible-interval --column y --below 3.25",
    "regress 'y ~ scale(x)' --accept all --predictive-check --draws 200",
    "posterior beta --column ok",
    "posterior beta --successes k --trials n",
    "posterior beta --successes k --trials n --by arm",
    "posterior gamma --column k",
    "posterior gamma --column y --durations",
    "posterior normal --column y",
    "posterior dirichlet --column site",
    "confusion --truth ok --predicted guess",
    "frequentist mean --column y --bootstrap 200",
    "frequentist proportion --column ok",
    "bayes-factor coin --column ok",
    "bayes-factor contingency --columns arm,ok",
    "bayes-factor correlation --columns x,y",
    "bayes-factor t-test --column y --null 3",
    "bayes-factor t-test --column y --paired x",
    "bayes-factor t-test --column y --group site",
    "bayes-factor anova 'y ~ arm + site'",
    "bayes-factor anova 'y ~ arm + (1|site)'",
    "regress 'y ~ x + arm' --effect x --accept all",
    "regress 'y ~ bs(x,4)' --prior ridge --accept all",
    "laplace logistic 'k ~ x' --trials n",
    "laplace poisson 'k ~ x + arm' --exposure n --prior flat",
    "loo 'y ~ 1' 'y ~ x'",
    "select 'y ~ x + arm'",
    "select 'k ~ x + arm' --family poisson",
    "bic 'k ~ 1' 'k ~ x' --family probit --trials n",
]
# Their own tests compare these with expanded tables.
OTHERS = [
    "compare proportions --group arm --column ok",
    "compare means --group arm --column y",
    "compare paired --columns x,y",
    "compare rates --group arm --events k --exposure n",
    "compare metrics --group arm --metric y",
    "rank --group site --column y",
    "survival --time y --event ok",
    "hierarchical beta --group site --successes k --trials n",
    "hierarchical beta --successes k --trials n",
    "hierarchical normal --estimate y --se x",
    "classify 'arm ~ site + x'",
    "regress 'y ~ x' --prior lasso --diagnostics",
    "regress 'y ~ x + (1|site)' --effect x --save m.json",
    "regress 'y ~ x' --family weibull --event ok --effect x --explain --plot-file p.svg",
    "loo 'k ~ 1' 'k ~ x' --family poisson",
]


def counted(factor):
    return f"{HEADER},w\n" + "".join(f"{row},{count * factor}\n" for row, count in ROWS.items())


def numbers(result):
    if isinstance(result, dict):
        ignored = ("inputs", "doubts", "khat")  # the last is from as many draws as the rows allow
        return numbers([value for key, value in result.items() if key not in ignored])
    if isinstance(result, list):
        return [number for value in result for number in numbers(value)]
    return [result] if type(result) in (int, float) else []


@pytest.mark.parametrize("line", COMMANDS)
def test_the_answer_is_that_of_the_expanded_table(cli, line):
    expected = numbers(cli.json(f"{line} -", EXPANDED))
    assert np.any(expected)
    assert numbers(cli.json(f"{line} - --weight w", counted(1))) == pytest.approx(expected, 1e-7)


@pytest.mark.parametrize("line", ["regress 'y ~ x' --accept all", "laplace poisson 'k ~ x'"])
def test_one_observation_of_a_row_is_left_out(cli, line):
    whole = cli.json(f"{line} - --diagnostics", EXPANDED)
    result = cli.json(f"{line} - --diagnostics --weight w", counted(1))
    assert [result["loo"], result["loo_se"]] == pytest.approx([whole["loo"], whole["loo_se"]])
    pits = np.repeat(result.column("diagnostics", "loo_pit"), list(ROWS.values()))
    assert pits == pytest.approx(whole.column("diagnostics", "loo_pit"))


@pytest.mark.parametrize("formula", ["y ~ gp(x)", "y ~ x + (1|row)"])
def test_repeats_that_a_model_fits_exactly_have_no_answer(cli, formula):
    table = "row,x,y,w\n1,1,1.2,1e9\n2,2,2.9,1e9\n3,3,2.1,1e9\n4,4,4.4,1e9\n"
    assert "leave it no noise" in cli.error(f"regress '{formula}' - --weight w", table, code=3)


def test_heavy_tails_about_mostly_equal_rows_have_no_answer(cli):
    table = "y,w\n0,85\n1.5,5\n4,5\n9,5\n"
    assert "no noise" in cli.error("regress 'y ~ 1' - --weight w --family student", table, code=3)


def test_a_classifier_counts_every_observation(cli):
    result = cli.json(
        "classify 'ok ~ arm' - --weight w", "ok,arm,w\n1,A,80\n1,B,20\n0,A,30\n0,B,70\n"
    )
    assert (result["n"], result["accuracy"]) == (200, 0.75)


@pytest.mark.parametrize("line", COMMANDS + OTHERS)
def test_rows_are_not_repeated(cli, line):
    """So many observations would be refused one by one."""
    assert numbers(cli.json(f"{line} - --weight w", counted(MAX_REPEATED_ROWS // 10)))


@pytest.mark.parametrize(
    "line",
    [
        "hierarchical normal --estimate y --se x",
        "hierarchical normal --estimate y --se x --hyper ml2",
        "hierarchical beta --successes k --trials n",
    ],
)
def test_a_row_stands_for_groups_that_are_alike(cli, line):
    whole, result = cli.json(f"{line} -", EXPANDED), cli.json(f"{line} - --weight w", counted(1))
    for key in ("population_mean", "population_lower", "pooled"):
        assert result[key] == pytest.approx(whole[key])
    upper = np.repeat(result.column("groups", "upper"), list(ROWS.values()))
    assert upper == pytest.approx(whole.column("groups", "upper"))


@pytest.mark.parametrize("interval", ["eti", "hdi"])
@pytest.mark.parametrize("gap", [0, 12])
def test_counted_draws_are_the_draws_written_out(cli, interval, gap):
    rng = np.random.default_rng(gap)
    values, counts = rng.normal(size=600) + gap * (np.arange(600) % 2), rng.integers(1, 6, 600)
    line = f"credible-interval --column x --interval {interval} --above 0.3 --rope -1,1 -"
    expected = cli.json(line, "x\n" + "".join(f"{x}\n" for x in np.repeat(values, counts)))
    table = "x,w\n" + "".join(f"{x},{w}\n" for x, w in zip(values, counts, strict=True))
    assert numbers(cli.json(f"{line} --weight w", table)) == pytest.approx(numbers(expected))


def test_rows_too_rare_to_be_sampled_still_get_their_cluster(cli):
    x = np.r_[np.arange(-12, 13), np.arange(88, 113)] / 2
    counts = np.ceil(1e8 * np.exp(-(np.minimum(abs(x), abs(x - 50)) ** 2) / 2) * (1 + (x < 20)))
    table = "x,w\n" + "".join(f"{a},{w:.0f}\n" for a, w in zip(x, counts, strict=True))
    result = cli.json("cluster --columns x --draws 100 --weight w -", table)
    assert result.column("members", "cluster") == [1] * 25 + [2] * 25
    assert result.column("clusters", "n") == [counts[:25].sum(), counts[25:].sum()]
    assert result.column("clusters", "mean_x") == pytest.approx([0, 50])
