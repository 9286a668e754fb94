"""The commands as Python functions. `test_contract.py` runs every help example this way too."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import bayescli
from bayescli.core.distributions import Beta
from bayescli.errors import CheckFailedError, InputError, NoAnswerError
from bayescli.options.catalog import COMMANDS

pytestmark = pytest.mark.usefixtures("cli")
HOUSES = "examples/houses.csv"


@pytest.mark.parametrize(
    "read",
    [
        Path,
        pl.read_csv,
        pl.scan_csv,
        pd.read_csv,
        lambda p: pl.read_csv(p).to_dict(as_series=False),
    ],
    ids=["path", "polars", "lazy", "pandas", "dict"],
)
def test_any_table_gives_the_commands_answer(cli, read):
    typed = cli.json(f"regress 'price ~ area + district' {HOUSES} --where 'age > 9' --level 0.9")
    fit = bayescli.regress("price ~ area + district", read(HOUSES), where=["age > 9"], level=0.9)
    assert fit.to_dict()["coefficients"] == typed["coefficients"]
    assert fit["coefficients.area.mean"] == typed.row("coefficients", "area")["mean"]
    assert fit["coefficients.*.sd"] == fit.table()["sd"].to_list()


def test_python_values_stand_for_typed_text():
    first = bayescli.posterior_beta(successes=np.int64(5), trials=6.0, prior=Beta(3, 5))
    second = bayescli.posterior_beta(successes=1, trials=2, prior=first, rope=(0.4, 0.6))
    assert (first["posterior"], second["posterior"]) == ("beta(8,6)", "beta(9,7)")
    assert second["p_rope"] == approx(Beta(9, 7).mass(0.4, 0.6))
    assert bayescli.posterior_dirichlet(counts={"a": 5, "b": 1})["categories.a.mean"] == 0.75
    assert bayescli.compare_proportions({"A": "90/100", "B": "2/2"})["best"] == "A"
    cells = bayescli.bayes_factor_contingency(cells=np.array([[9, 4], [3, 12]]))
    assert cells["bf10"] == bayescli.bayes_factor_contingency(cells="9,4;3,12")["bf10"]


def test_a_path_has_a_value_for_each_group():
    result = bayescli.posterior_normal(
        {"g": [*"aaabbb"], "y": [1, 2, 6, 4, 5, 9]}, column="y", by="g"
    )
    assert (result["sample_mean"], result["results.b.sample_mean"]) == ([3, 6], 6)


def test_a_fit_predicts_draws_and_saves_as_the_command_does(cli):
    cli(f"regress 'price ~ area' {HOUSES} --save typed.json --draws-file typed.csv")
    fit = bayescli.regress("price ~ area", HOUSES)
    fit.save("python.json")
    assert Path("python.json").read_text() == Path("typed.json").read_text()
    assert fit.draws().equals(pl.read_csv("typed.csv"))
    expected = cli.json("predict typed.json", "area\n100\n")["predictions"][0]["prediction"]
    assert fit.predict({"area": [100]})["predictions.1.prediction"] == expected
    with pytest.raises(InputError, match="is in use as the table"):
        fit.save(HOUSES)
    with pytest.raises(InputError, match="holds no model"):
        bayescli.monty_hall().save("m.json")


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"successes": 7, "trials": 6}, InputError, r"^successes \(7\) is more than trials \(6\)"),
        ({"successes": True, "trials": 6}, InputError, "successes is not a switch"),
        ({"successes": float("nan"), "trials": 6}, InputError, "^successes: "),
        ({"column": "x"}, InputError, "Pass data"),
        ({"column": "x", "data": [1, 0]}, InputError, "data cannot be a list"),
        ({"successes": 1, "trials": 2, "data": {"x": [1]}}, InputError, "would not be read"),
        ({"successes": 1, "trials": 2, "each": "no"}, InputError, "True or False"),
        ({"sucesses": 1}, TypeError, "Did you mean successes"),
        ({"format": "json"}, TypeError, "to_dict"),
        ({"successes": 1, "trials": 9, "check": "mean > 0.5"}, CheckFailedError, "not > 0.5"),
        ({"successes": 1, "trials": 9, "check": "mean < 5"}, InputError, "^check: mean is always"),
    ],
)
def test_errors_name_keywords(keywords, error, message):
    with pytest.raises(error, match=message) as raised:
        bayescli.posterior_beta(**keywords)
    assert "--" not in str(raised.value)


def test_files_are_written_on_request():
    result = bayescli.monty_hall(output="r.json", report="r.html", plot_file="p.png", explain=True)
    assert json.loads(Path("r.json").read_text()) == result.to_dict()
    assert Path("p.png").read_bytes()[1:4] == b"PNG"
    assert "Working" in Path("r.html").read_text("utf-8")


def test_a_plot_outlives_its_call_and_keeps_text_as_text():
    result = bayescli.posterior_dirichlet(counts={"$a$": 3, "<b>": 1}, title="Shares")
    [axes] = result.plot().axes
    assert axes.get_title("left") == "Shares"
    assert not any(label.get_parse_math() for label in axes.get_yticklabels())
    assert "&lt;b&gt;" in result._repr_html_()


def test_every_function_is_listed_and_documents_its_keywords():
    for entry in (entry for name, entry in COMMANDS.items() if name != "completions"):
        function = getattr(bayescli, entry.function_name)
        assert entry.function_name in dir(bayescli)
        assert all(
            f"\n    {k}: " in function.__doc__ for k in inspect.signature(function).parameters
        )


def test_importing_is_free_and_a_call_leaves_no_trace():
    program = f"""
import gc, os, signal, sys, warnings
before = set(sys.modules)
import bayescli
assert set(sys.modules) - before == {{"bayescli"}}
import matplotlib, numpy, polars, scipy.special
def state():
    settings = dict(os.environ), dict.copy(matplotlib.rcParams), numpy.geterr(), gc.get_threshold()
    return *settings, [*warnings.filters], [*sys.meta_path], signal.getsignal(signal.SIGTERM)
before = state()
fit = bayescli.regress("price ~ area + (1|district)", polars.read_csv({HOUSES!r}))
fit.plot(), fit._repr_html_(), str(fit)
bayescli.model("p ~ beta(1,1); k ~ binomial(8, p)")
assert [a for a, b in zip(before, state()) if a != b] == []
assert sys.stdin.read() == "k\\n3\\n"
"""
    done = subprocess.run([sys.executable, "-c", program], input=b"k\n3\n", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.decode()) == (0, b"", "")


def test_no_answer_is_its_own_error():
    with pytest.raises(NoAnswerError):
        bayescli.posterior_normal(mean=1, sd=0, n=5)


def test_an_unnamed_index_of_dates_gives_the_times():
    days = pd.date_range("2024-01-01", periods=60)
    rows = pd.DataFrame({"y": np.random.default_rng(0).normal(size=60)}, days).drop(days[20:30])
    named = bayescli.forecast(rows.rename_axis("day"), ahead=1, column="y")
    assert bayescli.forecast(rows, ahead=1).table().equals(named.table())
    assert str(named.table()["time"][0]).startswith("2024-03-01")


@pytest.mark.parametrize("formula", ["y ~ gp(x,by=g)", "y ~ g + gp(x)"])
def test_curves_by_level_are_drawn_over_their_data(formula):
    x = np.linspace(0, 6, 40)
    y = np.sin(x) + np.arange(40) % 2 + np.random.default_rng(0).normal(0, 0.1, 40)
    fit = bayescli.regress(formula, {"x": x, "y": y, "g": ["a", "b"] * 20})
    axes = fit.plot().axes[0]
    points = [*(line.get_ydata() for line in axes.lines)]
    points += [each.get_offsets()[:, 1] for each in axes.collections]
    assert np.isin(y, np.concatenate(points)).all()


def test_a_coefficient_that_is_no_whole_effect_is_not_the_conclusion():
    rng = np.random.default_rng(0)
    x, high = rng.normal(size=300), np.arange(300) % 2
    rows = {"x": x, "g": np.where(high, "b", "a"), "y": np.sin(x) + high + rng.normal(0, 0.2, 300)}
    summary = bayescli.regress("y ~ g + gp(x,by=g)", rows).summary
    assert "g[b]" not in summary
    assert "--effect g" in summary
    # Twice the rate with half the rows zeroed is the same mean.
    rows["n"] = rng.poisson(4 + 4 * high) * (rng.random(300) > 0.1 + 0.45 * high)
    summary = bayescli.regress("n ~ x + g; zeros ~ g", rows, family="poisson", ratios=True).summary
    assert "unit of x is" in summary
    assert "g[b] is" not in summary


def test_methods_say_how_a_cox_model_and_its_effect_were_found():
    bayescli.regress(
        "months ~ seal",
        "examples/pumps.csv",
        family="cox",
        event="failed",
        effect="seal",
        report="r.md",
    )
    methods = Path("r.md").read_text("utf-8").partition("### Methods")[2].partition("###")[0]
    assert "partial likelihood" in methods
    assert "restricted mean" in methods


def test_a_keyword_in_an_error_has_its_text_in_quotes():
    with pytest.raises(InputError, match="family='beta-binomial'"):
        bayescli.regress("y ~ 1", {"y": [0.2, 0.5, 1.0]}, family="beta")


@pytest.mark.parametrize("kind", ["pandas", "ordered", "polars"])
def test_categories_that_are_numbers_are_a_factor(kind):
    y = np.random.default_rng(0).normal(size=30)
    rows = pd.DataFrame(
        {"y": y, "site": pd.Categorical([2, 10, 7] * 10, ordered=kind == "ordered")}
    )
    means = rows.groupby("site", observed=True).y.mean()
    if kind == "polars":
        rows = pl.DataFrame(
            {"y": y, "site": pl.Series(["2", "10", "7"] * 10, dtype=pl.Categorical)}
        )
    fit = bayescli.regress("y ~ site", rows)
    assert fit["coefficients.site[10].mean"] == approx(means[10] - means[2])
    assert fit.predict({"site": [7]}).table()["prediction"][0] == approx(means[7])
