"""How `model` reads its text and its table, and what it says when it cannot."""

import os
import random
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from bayescli import app
from bayescli.errors import InputError
from bayescli.inputs.language.binding import BoundModel
from bayescli.inputs.language.parser import parse_model
from bayescli.inputs.tables import ReadSettings, open_table

TABLE = "team,rival,height,won,size\nA,B,1,yes,5\nB,C,2,no,7\nA,C,,yes,5\nB,A,6,yes,7\n"


def mean(cli, text, name, table=TABLE):
    return cli.json(f"model '{text}'", table).row("parameters", name)["mean"]


def test_a_file_with_comments_in_any_order(cli):
    Path("m.txt").write_text(
        "6 ~ binomial(n, p)  # it's 6; of 9\nodds = p /\n  (1 - p)\n\np ~ beta(1,\n 1); n = 9\n"
    )
    result = cli.json("model @m.txt")
    assert result.column("parameters", "name") == ["odds", "p", "n"]
    assert result.column("parameters", "mean") == pytest.approx([7 / 3, 7 / 11, 9], rel=2e-3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("m ~ flat(); height ~ normal(m, 1)", 3),
        ("m ~ flat(); HEIGHT ~ normal(m, 1)", 3),
        ("m ~ flat(); log2(height) ~ normal(m, 1)", np.log2(12) / 3),
        ("m ~ flat(); height ~ normal(m + lag(height, 1), 1)", 1),
        ("m ~ flat(); size ~ normal(m + mean(height) * sd([1, 3, 5]), 1)", 0),
        ("m ~ beta(1, 1); won ~ bernoulli(m)", 4 / 6),
        ("m ~ normal(mean(size), 1); size ~ normal(m, 1)", 6),
        ('m ~ beta(1, 1); (rival != "B") ~ bernoulli(m)', 4 / 6),
        ("t[team] ~ normal(size, 1e-3); m = t[B] - t[A]", 2),
        ("t[team] ~ normal(1, 1e-3); u[rival] = 2 * t[rival]; m = u[C]", 2),
        ("p ~ uniform(0, 10%); m = p", 0.05),
        ("m ~ Beta(1, 1); won ~ Bernoulli(m)", 4 / 6),
        ("a ~ flat(); logit(m) = a; won ~ bernoulli(m)", 3 / 4),
        ("a ~ flat(); log(m) = a; size ~ poisson(m)", 6),
    ],
)
def test_what_columns_mean(cli, text, expected):
    assert mean(cli, text, "m") == pytest.approx(expected, abs=1e-3)


def test_each_statement_drops_only_its_own_rows(cli):
    text = "a ~ flat(); b ~ flat(); height ~ normal(a, 1); size ~ normal(b, 1)"
    result = cli.json(f"model '{text}'", TABLE)
    assert result.column("parameters", "sd") == pytest.approx([3**-0.5, 0.5], rel=1e-4)
    assert "For height, dropped 1 of 4 rows" in result["notes"][0]


@pytest.mark.parametrize("copies", [1, 6])
@pytest.mark.parametrize(
    "text",
    [
        "m ~ normal(mean(y), sd(y)); s ~ halfnormal(3); y ~ normal(m * x, s); 2 ~ normal(m, 3)",
        "r[x] ~ gamma(2, 1); y ~ poisson(r[x])",
    ],
)
def test_weights_are_repeated_rows(cli, text, copies):
    rows = [("1,2", 3), ("1,5", 1), ("2,4", 2), ("2,7", 5), ("2,", 2), ("1,90", 0)] * copies
    weighted = "x,y,n\n" + "".join(f"{row},{n}\n" for row, n in rows)
    ours = cli.json(f"model '{text}' --evidence --weight n", weighted)
    repeated = cli.json(
        f"model '{text}' --evidence", "x,y\n" + "".join(f"{r}\n" * n for r, n in rows)
    )
    assert ours["log_evidence"] == pytest.approx(repeated["log_evidence"], abs=1e-5)
    assert ours.column("parameters", "sd") == pytest.approx(
        repeated.column("parameters", "sd"), rel=1e-4
    )
    assert ours["inputs"]["observed"] == repeated["inputs"]["observed"]


def test_weights_are_never_written_out(cli):
    table = "y,n\n1,3e11\n0,1e11\n"
    result = cli.json("model 'p ~ beta(1, 1); y ~ bernoulli(p)' --weight n", table)
    assert result.row("parameters", "p")["sd"] == pytest.approx((3 / 16 / 4e11) ** 0.5, rel=1e-3)


def test_lags_follow_the_dates(cli):
    rows = ["2024-03-03,8", "2024-03-01,2", "2024-03-04,16", "2024-03-02,4"]
    text = "b ~ flat(); y ~ normal(b * lag(y, 1), 1)"
    assert mean(cli, text, "b", "\n".join(["d,y", *rows])) == pytest.approx(2)
    assert "some repeat" in cli.error(["model", text], "\n".join(["d,y", *rows, *rows]))


def test_single_numbers_are_listed_before_levels(cli):
    result = cli.json("model 't[team] ~ normal(m, 1); m ~ normal(5, 1)'", TABLE)
    assert result.column("parameters", "name")[:3] == ["m", "t[A]", "t[B]"]
    assert result.column("parameters", "sd")[:2] == pytest.approx([1, 2**0.5], rel=0.02)


def test_by_answers_for_each_group(cli):
    result = cli.json("model 'm ~ flat(); height ~ normal(m, 1)' --by team", TABLE)
    assert result.column("parameters", "mean") == pytest.approx([1, 4])


@pytest.fixture
def open_pipe(monkeypatch):
    """Standard input is a pipe that never closes. Gives a way to write to it."""
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "wb", buffering=0) as other_end:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield other_end.write


@pytest.mark.parametrize(
    "text",
    [
        "users ~ between(800, 3000); price ~ normal(12, 2); revenue = users * price",
        "p ~ beta(1, 1); 6 ~ binomial(9, p)",
        "m ~ flat(); [1, 2] ~ normal(m, 1)",
    ],
)
def test_a_model_that_names_no_column_leaves_standard_input_alone(open_pipe, text):
    open_pipe(b"the next line\n")
    assert app.run(["model", text, "--draws", "400"]) == 0
    open_pipe(b"and another\n")
    assert os.read(sys.stdin.fileno(), 100) == b"the next line\nand another\n"


def test_no_data_leaves_standard_input_alone(open_pipe):
    open_pipe(b"y\n4\n")
    assert app.run(["model", "m ~ normal(0, 5); y ~ normal(m, 1)", "--no-data"]) == 0
    assert os.read(sys.stdin.fileno(), 100) == b"y\n4\n"


def test_the_null_device_means_no_data(monkeypatch):
    with Path(os.devnull).open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert app.run(["model", "m ~ normal(0, 5); y ~ normal(m, 1)"]) == 0


@pytest.mark.parametrize(
    "more", ["", "; d = y - m", "; 2 ~ normal(m, 1e9)", "; 2 ~ normal(y, 1e9)"]
)
def test_input_is_read_if_a_statement_could_be_observed(cli, more):
    line = f"model 'm ~ normal(0, 1); y ~ normal(m, 1){more}'"
    assert cli.json(line, "y\n4\n").row("parameters", "m")["mean"] == pytest.approx(2)
    for unusable in ("", "2\n3\n", TABLE):
        assert "add --no-data" in cli.error(line, unusable)
    assert cli.json(f"{line} --no-data", "y\n4\n").row("parameters", "m")["mean"] == pytest.approx(
        0, abs=1e-4
    )


def test_a_name_close_to_a_column_is_pointed_out(cli):
    line = "model 'm ~ normal(0, 1); hieght ~ normal(m, 1)"
    assert re.search("'hieght' is not a column.*'height'", cli.error(f"{line}' -", TABLE))
    assert "'height'" in cli.json(f"{line}; size ~ normal(m, 1)'", TABLE)["notes"][0]


@pytest.mark.parametrize(
    ("text", "peer"),
    [
        ("x ~ dnorm(1, 0.25)", stats.norm(1, 2)),
        ("x ~ dlnorm(0, 4 + 12)", stats.lognorm(0.25)),
        ("x ~ dnorm(1, sd = 3)", stats.norm(1, 3)),
        ("x ~ pm.Normal(sigma=2, mu=-1)", stats.norm(-1, 2)),
        ("x ~ Gamma(mu=6, sigma=2)", stats.gamma(9, scale=2 / 3)),
        ("x ~ dgamma(2, scale=3)", stats.gamma(2, scale=3)),
        ("x ~ inv_gamma(3, 2)", stats.invgamma(3, scale=2)),
        ("x ~ scaled_inv_chi_square(6, 2)", stats.invgamma(3, scale=12)),
        ("x ~ dt(1, 4, 3)", stats.t(3, 1, 0.5)),
        ("x ~ student_t(3, 1, 4)", stats.t(3, 1, 4)),
        ("x ~ dweib(2, 0.25)", stats.weibull_min(2, scale=2)),
        ("x ~ ddexp(0, 4)", stats.laplace(0, 0.25)),
        ("x ~ chi_square(5)", stats.chi2(5)),
        ("x ~ dbin(0.3, 40)", stats.binom(40, 0.3)),
        ("x ~ dnegbin(0.25, 3)", stats.nbinom(3, 0.25)),
        ("x ~ neg_binomial(3, 0.5)", stats.nbinom(3, 1 / 3)),
        ("a ~ dunif(0, 1); x <- inv_logit(qlogis(a))", stats.uniform()),
        ("a ~ std_normal(); x = pow(0 + a, 2)", stats.chi2(1)),
    ],
    ids=lambda text: text if isinstance(text, str) else "",
)
def test_advice_on_a_foreign_spelling_runs_and_keeps_the_model(cli, text, peer):
    advised = re.search("the model as '(.*?)'", cli.error(["model", text]))[1]
    row = cli.json(f"model '{advised}' --no-data --draws 20000 --level 0.5").row("parameters", "x")
    assert [row["lower"], row["upper"]] == pytest.approx(peer.ppf([0.25, 0.75]), rel=0.06)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("p ~ beta(1,1); 6 ~ binomial(9, q)", r"Statement 2, .* character 17: 'q' is not known"),
        ("a ~ normal(b, 1); b ~ normal(a, 1)", "circle: [ab] needs [ab], which needs [ab]"),
        ("a ~ normal(0)", r"character 5: normal is written normal\(mean,sd\), but has 1 argument"),
        ("a ~ dnorm(0, 1)", r"BUGS.*normal\(0, 1 / sqrt\(1\)\).*from R.*normal\(0, 1\)"),
        ("a ~ normla(0, 1)", r"Did you mean normal\(mean,sd\)"),
        ("a ~ beta_binomial(9, 1, 1)", "no equivalent here"),
        ("a = pnorm(1, lower.tail=FALSE)", "no equivalent here with these arguments"),
        ("a ~ normal(0, -1)", "sd must be above 0, but is -1"),
        ("a ~ uniform(2, 1)", "hi must be above its lo"),
        ("a ~ normal(0, 1", r"character 16: '\)' should come"),
        ("a <- 1", "Write the model as 'a = 1'"),
        ("a ~ 2 * normal(0, 1)", "add up to 1"),
        ("a = normal(0, 1)", "a distribution is no number"),
        ("a ~ normal(0, 1); a ~ normal(0, 2)", "also given in statement 1"),
        ("p ~ beta(1,1); 10 ~ binomial(9, p)", "10 is outside the support.*at most 9"),
        ("p ~ beta(1,1); height ~ binomial(5, p)", "line 5: 6 is outside the support"),
        ("m ~ flat(); log(height - 1) ~ normal(m, 1)", "line 2: the arithmetic has no finite"),
        ("m ~ flat(); hieght ~ normal(m * size, 1)", "from row to row.*Did you mean 'height'"),
        ("m ~ flat(); size ~ normal(m * team, 1)", r'team == "A"'),
        ('m ~ flat(); size ~ normal(m * (team == "a"), 1)', "no row of column 'team' is 'a'"),
        ("t[team] ~ normal(height, 1)", "line 5: column 'height' changes within team 'B'"),
        ("t[team] ~ normal(0, 1); d = t[Z]", "'Z' is neither a column nor a level"),
        ("t[team] ~ normal(0, 1); d = t", r"like t\[team\]"),
        ("m ~ flat(); [1, 2] ~ normal(m * [1, 2, 3], 1)", "2 values meet 3"),
        ("m ~ flat(); size ~ normal(m * [1, 2, 3, 4], 1)", "beside columns"),
        ("m ~ flat(); 2 * m ~ normal(0, 1)", "depends on an unknown"),
        (
            "a ~ normal(0, 1); b ~ normal(0, a + 1); size ~ poisson(1)",
            "Cannot draw b: normal's sd must be above 0",
        ),
        ("x = __import__(1)", "is not known"),
        ("a = " + "(" * 40 + "1" + ")" * 40, "limit of 32"),
        ("a = " + "1+" * 300 + "1", "limit of 200"),
        ("a = 1;" * 501, "limit of 500"),
        ("#" * 100_001, "limit of 100,000"),
        ("a0 = 1;" + "".join(f"a{k + 1} = a{k} + 1;" for k in range(300)), "limit of 220"),
        ("n ~ integers(1, 1e9); 5 ~ poisson(n)", "limit"),
    ],
    ids=lambda text: text[:40],
)
def test_an_error_points_at_its_cause(cli, text, words):
    assert re.search(words, cli.error(["model", text], TABLE))


def test_too_many_unknowns_are_refused_at_once(cli):
    table = "g\n" + "\n".join(map(str, range(2001)))
    assert "limit of 2,000" in cli.error("model 't[g] ~ normal(0, 1)'", table)


def test_evidence_needs_data_and_proper_priors(cli):
    assert "proper" in cli.error("model 'm ~ flat(); 1 ~ normal(m, 1)' --evidence")
    assert "nothing is observed" in cli.error("model 'm ~ normal(0, 1)' --evidence --no-data")


def test_mangled_text_is_read_or_refused(tmp_path):
    seeds = [
        "m ~ flat(); s ~ halfnormal(1); t[team] ~ normal(m + size, s); height ~ t(3, t[team], s)",
        'w ~ beta(1, 1); d = if(rival == "B", w, lag(height, 1)); won ~ bernoulli(d)',
        "k ~ integers(1, 4); [1, 2] ~ 0.5*poisson(k) + 0.5*binomial(9, logistic(mean(size) ^ -k))",
    ]
    pieces = [re.findall(r'\w+(?:\.\d)?|".*?"|==|\S', seed) for seed in seeds]
    spare = [*(piece for each in pieces for piece in each), "`", "'", "#", "\n", "1e999", "0", "%"]
    rng, outcomes = random.Random(1), set()
    (tmp_path / "d.csv").write_text(TABLE)
    with open_table(str(tmp_path / "d.csv"), ReadSettings(), []) as table:
        for _ in range(1500):
            words = rng.choice(pieces).copy()
            for _ in range(rng.randint(1, 2)):
                place = rng.randrange(len(words))
                words[place : place + rng.randint(0, 1)] = rng.sample(spare, rng.randint(0, 1))
            try:
                BoundModel(
                    parse_model(" ".join(words)), rng.choice([table, table, None]), table.levels
                )
                outcomes.add("read")
            except InputError:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}
