"""`hierarchical` from the command line."""

import pytest

BETA = "hierarchical beta --successes y --trials n"
NORMAL = "hierarchical normal --estimate y --se n"
CITIES = "hierarchical beta --successes deaths --trials at_risk --group city examples/cities.csv"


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
