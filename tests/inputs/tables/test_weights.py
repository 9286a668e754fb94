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
]


def counted(factor):
    return f"{HEADER},w\n" + "".join(f"{row},{count * factor}\n" for row, count in ROWS.items())


def numbers(result):
    if isinstance(result, dict):
        return numbers([value for key, value in result.items() if key not in ("inputs", "doubts")])
    if isinstance(result, list):
        return [number for value in result for number in numbers(value)]
    return [result] if type(result) in (int, float) else []


@pytest.mark.parametrize("line", COMMANDS)
def test_the_answer_is_that_of_the_expanded_table(cli, line):
    expanded = f"{HEADER}\n" + "".join(f"{row}\n" * count for row, count in ROWS.items())
    expected = numbers(cli.json(f"{line} -", expanded))
    assert np.any(expected)
    assert numbers(cli.json(f"{line} - --weight w", counted(1))) == pytest.approx(expected, 1e-7)


def test_a_classifier_counts_every_observation(cli):
    result = cli.json(
        "classify 'ok ~ arm' - --weight w", "ok,arm,w\n1,A,80\n1,B,20\n0,A,30\n0,B,70\n"
    )
    assert (result["n"], result["accuracy"]) == (200, 0.75)


@pytest.mark.parametrize("line", COMMANDS + OTHERS)
def test_rows_are_not_repeated(cli, line):
    """So many observations would be refused one by one."""
    assert numbers(cli.json(f"{line} - --weight w", counted(MAX_REPEATED_ROWS // 10)))
