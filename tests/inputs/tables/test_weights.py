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
COMMANDS = [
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
    expanded = f"{HEADER}\n" + "".join(f"{row}\n" * count for row, count in ROWS.items())
    expected = numbers(cli.json(f"{line} -", expanded))
    assert np.any(expected)
    assert numbers(cli.json(f"{line} - --weight w", counted(1))) == pytest.approx(expected, 1e-7)


@pytest.mark.parametrize("line", ["regress 'y ~ x' --accept all", "laplace poisson 'k ~ x'"])
def test_one_observation_of_a_row_is_left_out(cli, line):
    expanded = f"{HEADER}\n" + "".join(f"{row}\n" * count for row, count in ROWS.items())
    whole = cli.json(f"{line} - --diagnostics", expanded)
    result = cli.json(f"{line} - --diagnostics --weight w", counted(1))
    assert [result["loo"], result["loo_se"]] == pytest.approx([whole["loo"], whole["loo_se"]])
    pits = np.repeat(result.column("diagnostics", "loo_pit"), list(ROWS.values()))
    assert pits == pytest.approx(whole.column("diagnostics", "loo_pit"))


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
    "line", ["cluster --columns x,y", "hierarchical normal --estimate y --se x"]
)
def test_counts_are_limited_where_each_observation_gets_an_answer(cli, line):
    assert "at most 100,000" in cli.error(f"{line} - --weight w", counted(10_000))
