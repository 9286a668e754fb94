"""`hierarchical` from the command line."""

from contextlib import ExitStack

import numpy as np
import pytest
from pytest import approx

from bayescli.commands.hierarchical import beta, normal
from bayescli.inputs.sources import Sources
from bayescli.options.hierarchical import HierarchicalBeta, HierarchicalNormal
from bayescli.phrases import between, number

BETA = "hierarchical beta --successes y --trials n"
NORMAL = "hierarchical normal --estimate y --se n"
CITIES = "hierarchical beta --successes deaths --trials at_risk --group city examples/cities.csv"
CLINICS = "hierarchical normal --estimate effect --se se examples/clinics.csv"


def test_raw_pooled_and_shrunken_stand_side_by_side(cli):
    result = cli.json(CITIES)
    row = result.row("groups", "10")
    assert (row["raw"], row["pooled"], row["n"]) == (3 / 582, 71 / 71478, 582)
    assert row["lower"] < row["pooled"] < row["mean"] < row["upper"] < row["raw"]
    assert result["notes"] == []


def test_empirical_bayes_pools_the_cities_and_says_so(cli):
    result = cli.json(f"{CITIES} --hyper ml2")
    assert result.column("groups", "mean") == pytest.approx([72 / 71480] * 20)
    assert result["alpha"] is None
    assert "no finite maximum" in result["notes"][0]


def test_repeated_names_are_added_up_in_order_of_appearance(cli):
    split = cli.json(f"{BETA} --group g", "g,y,n\nz,1,5\na,4,9\nz,2,6\nm,0,0\n")
    assert split == cli.json(f"{BETA} --group g", "g,y,n\nz,3,11\na,4,9\nm,0,0\n")
    assert split.column("groups", "group") == ["z", "a", "m"]
    empty = split.row("groups", "m")
    assert (empty["raw"], empty["mean"]) == (None, pytest.approx(split["population_mean"]))


def test_repeated_estimates_are_combined_by_precision(cli):
    split = cli.json(f"{NORMAL} --group g", "g,y,n\na,0,3\nb,4,1\na,25,4\nc,7,2\n")
    whole = cli.json(f"{NORMAL} --group g", "g,y,n\na,9,2.4\nb,4,1\nc,7,2\n")
    assert split["groups"] == [pytest.approx(row) for row in whole["groups"]]
    assert "precision" in split["notes"][0]


def test_without_names_groups_are_the_file_s_rows(cli):
    assert cli.json(BETA, "y,n\n1,5\n,4\n3,8\n").column("groups", "group") == [1, 3]


@pytest.mark.parametrize("hyper", ["full", "map2", "ml2"])
@pytest.mark.parametrize("command", [BETA, NORMAL])
def test_groups_all_alike_keep_their_width(cli, command, hyper):
    line = f"{command} --hyper {hyper} --explain --robustness"
    for row in cli.json(line, "y,n\n" + "10,100\n" * 6)["groups"]:
        assert row["lower"] < 0.85 * row["raw"] < 1.15 * row["raw"] < row["upper"]


@pytest.mark.parametrize(
    ("command", "rows", "cause", "code"),
    [
        (BETA, "0,12\n0,30\n", "improper", 3),
        (BETA, "0,1\n1,1\n1,1\n", "improper", 3),
        (BETA, "0,0\n", "any trials", 2),
        (BETA, "1,5\n7,5\n", "line 3", 2),
        (BETA, "0.5,5\n", "whole number", 2),
        (NORMAL, "1,1\n2,1\n", "three groups", 3),
        (NORMAL, "1,1\n2,0\n3,1\n", "line 3", 2),
    ],
)
def test_impossible_input_names_its_cause(cli, command, rows, cause, code):
    assert cause in cli.error(command, f"y,n\n{rows}", code)


def ends(result, name):
    return result[f"{name}_lower"], result[f"{name}_upper"]


def figures(command, options, file):
    with ExitStack() as stack:
        return command.run(options, Sources(stack, file)).figures()


def test_empirical_bayes_has_metafor_s_intervals(cli):
    result = cli.json(f"{CLINICS} --hyper ml2")  # predict(rma(effect, sei = se, method = "ML"))
    assert ends(result, "population") == pytest.approx((1.6791688, 6.1444011))
    assert ends(result, "prediction") == pytest.approx((-1.6627944, 9.4863643))
    assert ends(result, "tau") == (None, None)


def test_a_meta_analysis_says_and_draws_its_intervals(cli):
    result = cli.json(f"{CLINICS} --explain")
    overall, new = ends(result, "population"), ends(result, "prediction")
    assert (
        f"lies {between(*overall)}, and a new group's true effect {between(*new)}"
        in result["summary"]
    )
    *_, population, _, prediction, _ = result["explanation"]
    assert f"are {number(result['population_mean'])} and {number(result['tau'])}." in population
    assert f"puts it {between(*overall)}. " in prediction
    assert prediction.endswith(f"lies {between(*new)}.")

    [forest] = figures(
        normal, HierarchicalNormal(estimate="effect", se="se"), "examples/clinics.csv"
    )
    drawn = {
        "mean": forest.estimates,
        "lower": forest.lower,
        "upper": forest.upper,
        "raw": forest.raw,
    }
    assert {k: list(v) for k, v in drawn.items()} == {k: result.column("groups", k) for k in drawn}
    se = np.array(result.column("groups", "se"))
    assert forest.raw_interval[0] == pytest.approx(forest.raw - 1.959964 * se)
    assert (forest.reference, forest.reference_label) == (0, "no effect")
    assert forest.pooled.estimate == result["population_mean"]
    assert [(i.lower, i.upper) for i in (forest.pooled, forest.prediction)] == [overall, new]


def test_robustness_halves_and_doubles_the_prior_on_tau(cli):
    result = cli.json(f"{CLINICS} --tau-prior halfnormal:4 --robustness")
    for case, sd in (("narrower", 2), ("wider", 8)):
        alone = cli.json(f"{CLINICS} --tau-prior halfnormal:{sd}")
        assert result.row("robustness", case)["tau"] == pytest.approx(alone["tau"])
    assert result["notes"] == []


def test_a_wider_default_prior_allows_more_spread(cli):
    narrower, wider = cli.json(f"{CLINICS} --robustness").column("robustness", "tau")[1:3]
    assert narrower < cli.json(CLINICS)["tau"] < wider
    narrower, wider = cli.json(f"{CITIES} --robustness").column("robustness", "beta")[1:3]
    assert narrower > cli.json(CITIES)["beta"] > wider


def test_notes_on_the_prior_on_tau(cli):
    assert "at odds" in cli.json(f"{CLINICS} --tau-prior halfnormal:0.1")["notes"][0]
    assert "--tau-prior" in cli.json(NORMAL, "y,n\n1,1\n2,1\n4,1\n")["notes"][0]
    assert "never negative" in cli.error(f"{CLINICS} --tau-prior uniform:-2,-1")
    assert "no prior" in cli.error(f"{CLINICS} --tau-prior halfnormal:1 --hyper ml2")


def test_proportions_say_and_draw_their_population(cli):
    result = cli.json(f"{CITIES} --explain")
    median, size = result["population_median"], result["alpha"] + result["beta"]
    assert f"lies {between(*ends(result, 'population'))}" in result["summary"]
    assert f"towards {number(median)}; group 10 moves most" in result["summary"]
    assert f"beta({number(result['alpha'])},{number(result['beta'])})" in result["explanation"][2]
    assert f"as much as {number(size)} trials" in result["explanation"][2]
    options = HierarchicalBeta(successes="deaths", trials="at_risk")
    [forest] = figures(beta, options, "examples/cities.csv")
    assert (forest.reference, list(forest.estimates)) == (median, result.column("groups", "mean"))


def test_many_groups_are_drawn_raw_against_shrunken(cli, tmp_path):
    (tmp_path / "many.csv").write_text("y,n\n" + "".join(f"{i % 17},30\n" for i in range(70)))
    result = cli.json(f"{BETA} many.csv")
    forest, chart = figures(beta, HierarchicalBeta(successes="y", trials="n"), "many.csv")
    assert list(chart.series[0].x) == result.column("groups", "raw")
    assert list(chart.series[0].y) == list(forest.estimates) == result.column("groups", "mean")


@pytest.mark.parametrize("counts", [(1, 4, 2), (7999, 7996, 7998)], ids=["rare", "near certain"])
def test_a_population_mean_far_from_every_group_is_not_the_headline(cli, counts):
    result = cli.json(BETA, "y,n\n" + "".join(f"{count},8000\n" for count in counts))
    assert 0.1 < result["population_mean"] < 0.9
    assert "is not typical" in result["notes"][0]
    means = result.column("groups", "mean")
    assert result["summary"].startswith(
        f"The groups' estimates lie {between(min(means), max(means))}"
    )


def test_single_outcomes_are_counted(cli):
    counts = {"z": (1, 4), "a": (3, 5), "m": (2, 2)}
    rows = [f"{g},{'won' if i < k else 'lost'}" for g, (k, n) in counts.items() for i in range(n)]
    single = cli.json(
        "hierarchical beta --column r --positive won --group g", "\n".join(["g,r", *rows])
    )
    summed = cli.json(f"{BETA} --group g", "g,y,n\nz,1,4\na,3,5\nm,2,2\n")
    assert (single["groups"], single["positive"]) == (summed["groups"], "won")
    assert "--group is missing" in cli.error("hierarchical beta --column r", "r\n1\n0\n")


def _suite(flaky):
    rows = (f"test_{i},{flaky.get(i, 0)},200\n" for i in range(300))
    return "test,failed,runs\n" + "".join(rows)


FLAKY = "hierarchical beta --group test --successes failed --trials runs"


def test_a_gate_names_the_flaky_tests_and_passes_a_clean_suite(cli):
    gate = f"{FLAKY} --above 2% --check 'groups.*.p_above < 0.95'"
    failed = cli(gate, _suite({250: 30, 280: 14, 290: 1}))
    assert failed.code == 1
    assert "2 groups are above 0.02: test_250 and test_280." in " ".join(failed.out.split())
    assert cli(gate, _suite({})).code == 0
    assert cli(gate, _suite({7: 200})).code == 1
    assert "between 0 and 1" in cli.error(f"{FLAKY} --above 2", _suite({}))


def test_tail_areas_agree_with_the_intervals(cli):
    line = "hierarchical normal --estimate effect --se se examples/clinics.csv"
    first = cli.json(line)["groups"][0]
    lower, upper = first["lower"], first["upper"]
    row = cli.json(f"{line} --below={lower} --above={upper} --rope={lower},{upper}")["groups"][0]
    assert [row["p_below"], row["p_above"], row["p_rope"]] == approx([0.025, 0.025, 0.95], abs=1e-5)


def test_a_cut_table_starts_with_the_groups_that_stand_out(cli):
    lines = cli(FLAKY, _suite({250: 30, 280: 14, 290: 1})).out.splitlines()
    names = [line.split()[0] for line in lines if line.startswith(" test_") and "is" not in line]
    assert names[:3] == ["test_250", "test_280", "test_290"]
    assert sum(line.startswith(" group ") for line in lines) == 1
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("more", ["", "--hyper map2", "--hyper ml2", "--tau-prior halfnormal(.01)"])
def test_studies_that_agree_get_no_less_than_the_fixed_effect_interval(cli, more):
    result = cli.json(
        f"hierarchical normal --estimate y --se s {more}", "y,s\n.3,1\n.301,1\n.3,1\n"
    )
    width = result["population_upper"] - result["population_lower"]
    assert width >= 2 * 1.95996 / 3**0.5
