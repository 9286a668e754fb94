import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayescli.errors import InputError
from bayescli.outputs.checks import Check, Gate
from bayescli.outputs.paths import look_up
from bayescli.report import Report, Rows
from tests.invariances.cases import study

SHARES = "posterior dirichlet --counts 'a.b=2,<5=0,7=1'"


def failure(text, report):
    return next(iter(Gate.of([Check(text)], report).failures), None)


@pytest.mark.parametrize(
    ("path", "lines"),
    [
        ("n", ["3"]),
        ("categories.a.b.mean", ["0.5"]),
        ("categories.7.count", ["1"]),
        ("categories.*.count", ["2", "0", "1"]),
        ("inputs.prior", ["dirichlet(1,1,1)"]),
    ],
)
def test_get(cli, path, lines):
    assert cli(f"{SHARES} --get '{path}'").out.split() == lines


@pytest.mark.parametrize(
    ("check", "code"),
    [
        ("n>=3", 0),
        ("n > 3", 1),
        ("largest == a.b", 0),
        ('largest != "a.b"', 1),
        ("categories.<5.mean < 20%", 0),
        ("categories.*.count > 0", 1),
        ("n = 3", 2),
        ("n > many", 2),
        ("n > nan", 2),
        ("largest > a", 2),
        ("unknown > 1", 2),
        ("categories.z.mean > 1", 2),
        ("categories.7.z > 1", 2),
    ],
)
def test_check(cli, check, code):
    assert cli(f"{SHARES} --check '{check}'").code == code


def test_an_undefined_value_neither_passes_nor_fails(cli):
    assert "undefined" in cli.error("credible-interval t:1,0,1 --check 'mean < 5'")
    assert cli("credible-interval t:1,0,1 --get mean").out == "null\n"


def test_a_bayes_factor_beyond_float_range_can_be_checked(cli):
    coin = "bayes-factor coin --heads 60000 --flips 100000"
    assert [cli(f"{coin} --check 'bf10 {test}'").code for test in ("> 1e300", "< 10")] == [0, 1]


def test_a_false_check_prints_the_result_and_writes_only_pictures(cli, tmp_path):
    outcome = cli("monty-hall --check 'p_switch > 0.7' -o r.json --plot-file r.svg")
    assert (outcome.code, list(tmp_path.glob("r.*"))) == (1, [tmp_path / "r.svg"])
    assert '"p_switch": 0.666' in outcome.out
    assert "p_switch is 0.666" in outcome.err


@given(st.lists(st.sampled_from([*".<>=!* '", "n", "categories", "7", "mean", "inputs", "1e999"])))
def test_any_path_or_test_is_answered_or_refused(cli, pieces):
    text = "".join(pieces)
    words = ["posterior", "dirichlet", "--counts", "7=1,b=2", "--format", "json"]
    assert cli([*words, "--get", text]).code in (0, 2)
    assert cli([*words, "--check", text]).code in (0, 1, 2)


ARMS = "compare proportions A=90/100 B=2/200"


@pytest.mark.parametrize(
    ("line", "check"),
    [
        (ARMS, "best != A && min_n > 1000"),
        (ARMS, "best != A || min_n > 1000"),
        (ARMS, "best != A and min_n > 1000"),
        (ARMS, "best !== A"),
        (ARMS, "best!==A"),
        (ARMS, "best === A"),
        (ARMS, "best != a"),
        (ARMS, "best != C"),
        (ARMS, "best == C"),
        (ARMS, "best != A,B"),
        (ARMS, 'best != "A'),
        (ARMS, "0.5 < p_best < 0.6"),
        ("plan proportions A=90/100 B=2/200", "best != C"),
        ("bayes-factor coin --heads 90 --flips 100", "interpretation != decisive"),
        (
            "bayes-factor anova 'price ~ district' examples/houses.csv",
            "terms.*.interpretation != x",
        ),
        ("predict examples/illness.json examples/patients.csv", "predictions.*.decision != yse"),
        ("select price examples/houses.csv --top 1", "method != exact"),
        ("bayes-rule --prior a=.5,b=.5 --likelihood 1,.5", "inputs.prior > 0"),
        ("bayes-rule --prior a=.5,b=.5 --likelihood 1,.5", "inputs.likelihood != 0"),
        ("select price examples/houses.csv --top 1", "method != Enumeration"),
        ("select price examples/houses.csv --top 1", "method != enumeration or n"),
        ("select 'price ~ area + age' examples/houses.csv --top 1", "best != price~age+area"),
    ],
)
def test_a_mistyped_check_is_refused(cli, line, check):
    assert "--check" in cli.error([*shlex.split(line), "--check", check])


@pytest.mark.parametrize(
    ("line", "check", "code"),
    [
        (ARMS, "best != B", 0),
        (ARMS, "best!=A", 1),
        (
            "bayes-factor coin --heads 9 --flips 9",
            "interpretation != weak evidence for the null",
            0,
        ),
        ("plan proportions A=90/100 B=2/200", "best != B", 0),
        ("posterior dirichlet --counts 'a && b=5,c=1'", "largest == 'a && b'", 0),
        ("posterior dirichlet --counts 'a or b=0,c=1'", "largest != a or b", 0),
        ("posterior beta --successes 1 --trials 3", "posterior != beta(3,2)", 0),
        ("bayes-rule --prior a=.2,b=.8 --likelihood 1,.5", "inputs.prior.a < 0.5", 0),
        ("select price examples/houses.csv --top 1", "best != price ~ rooms", 0),
    ],
)
def test_a_label_that_could_have_been_the_value(cli, line, check, code):
    assert cli([*shlex.split(line), "--check", check]).code == code


@pytest.mark.parametrize(
    ("check", "code", "is_noted"),
    [
        ("p_best < 95", 2, True),
        ("arms.B.p_best > 95", 1, True),
        ("p_best > 95%", 0, False),
        ("p_best <= 1", 2, False),
        ("p_best < 1", 0, False),
        ("p_best != 95", 2, True),
        ("arms.*.p_best >= 0", 2, False),
        ("arms.B.mean < 95", 2, True),
        ("arms.B.n < 195", 0, False),
    ],
)
def test_a_check_that_cannot_fail_is_refused(cli, check, code, is_noted):
    outcome = cli(["compare", "proportions", "A=10/100", "B=20/100", "--check", check])
    assert (outcome.code, "For 95%, write 0.95." in outcome.err) == (code, is_noted)


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("regress 'y ~ x'", "r_squared"),
        ("regress 'ok ~ arm' --family logistic --effect arm", "means.B.mean"),
        ("laplace logistic 'ok ~ arm' --effect arm", "contrasts.*.upper"),
        ("regress 'share ~ arm' --family beta --effect arm", "means.*.lower"),
        ("loo 'y ~ 1' 'y ~ x'", "models.*.weight"),
        ("model 'p ~ beta(1,1); ok ~ bernoulli(p)'", "parameters.p.mean"),
        ("posterior beta --column ok", "upper"),
        ("posterior beta --column ok", "mle"),
        ("posterior dirichlet --column grade", "categories.*.mean"),
        ("hierarchical beta --successes hits --trials n --group site", "population_mean"),
        ("confusion --truth ok --predicted guess", "metrics.fpr.upper"),
        ("bayes-factor correlation --columns x,y", "r"),
        ("frequentist proportion --column ok", "estimate"),
        ("credible-interval 'beta(3,4)'", "upper"),
    ],
)
def test_a_percentage_for_a_share_is_refused_in_every_command(cli, line, path):
    rows = "" if "beta(3,4)" in line else study(1, 60).to_csv(index=False)
    assert "For 95%, write 0.95." in cli.error(f"{line} --check '{path} < 95'", rows)


def _report(tables, **more):
    return Report(
        title="", inputs={}, values={}, meaning="", steps=list, figures=list, tables=tables, **more
    )


ROW_NAMES = [
    "latency[B]",
    "p95(latency)[B]",
    "clicks/sessions[B]",
    "sd(Intercept|g)",
    "cor(Intercept,x|g)",
    "FT - Cont | dose=0.5",
    "B - A | age=>=65",
    "y ~ a + b",
    "y ~ x + (x||g)",
    "I(x > 2)",
    "I(x==2)",
    "0.5",
]


@pytest.mark.parametrize("column", ["mean", "risk_v1.0"])
@pytest.mark.parametrize(("place", "name"), list(enumerate(ROW_NAMES)))
def test_any_name_can_stand_in_a_path(place, name, column):
    report = _report({"t": Rows.of({"name": ROW_NAMES, column: range(len(ROW_NAMES))})})
    path = f"t.{name}.{column}"
    for typed in (path, path.replace(" ", "")):
        assert [found.value for found in look_up(report, typed)] == [place]
    for blank in ("", " "):
        assert failure(f"{path}{blank}<={blank}{100 * place}%", report) is None
        assert failure(f"{path}{blank}<{blank}{place}", report)


def test_a_command_can_list_the_labels_of_a_column():
    rows = Rows.of({"row": [1, 2], "decision": ["accept", "accept"]})
    report = _report({"t": rows}, choices={"decision": ["accept", "reject"]})
    assert failure("t.*.decision != reject", report) is None
    assert "for row 1" in failure("t.*.decision == reject", report)
    with pytest.raises(InputError, match="'accept' or 'reject'"):
        failure("t.*.decision != acept", report)


def test_a_date_names_the_row_of_its_midnight():
    days = ["2024-03-01 00:00:00.000000", "2024-03-01 00:00:00.500000"]
    tables = {"days": Rows.of({"day": days, "n": [1, 2]})}
    report = Report(
        title="", inputs={}, values={}, tables=tables, meaning="", steps=list, figures=list
    )
    assert [found.value for found in look_up(report, "days.2024-03-01.n")] == [1]


def test_every_row_of_an_empty_table_is_nothing_to_get_and_nothing_to_check(cli):
    fit = "regress 'price ~ area + age + district' examples/houses.csv -q"
    got = cli(f"{fit} --get 'doubts.*.remedy'")
    assert (got.code, got.out) == (0, "")
    checked = cli(f"{fit} --check 'doubts.*.repaired == true'")
    assert (checked.code, "no rows to test" in checked.err) == (2, True)


@pytest.mark.parametrize(
    ("test", "code"), [("== true", 0), ("!= no", 0), ("== FALSE", 1), ("== 1", 2), ("> true", 2)]
)
def test_a_yes_or_no_is_compared_with_true_or_false(cli, test, code):
    line = f"regress 'price ~ area' examples/houses.csv --check 'trusted {test}'"
    assert cli(line).code == code
