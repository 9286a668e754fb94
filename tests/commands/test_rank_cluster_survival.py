"""`rank`, `cluster` and `survival` as a user calls them."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

STARS = "rank --group product --column stars --draws 1000"
GAMES = "rank --winner w --loser l --draws 400"
SURVIVAL = "survival --time t --event e"


def _csv(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [columns, *rows])


def test_scores_in_other_units_or_mirrored_rank_the_same(cli):
    _, *rows = (line.split(",") for line in Path("examples/reviews.csv").read_text().split())
    names, stars = [name for name, _ in rows], np.array([float(x) for _, x in rows])
    plain, moved, mirrored = (
        cli.json(f"{STARS} {more}", _csv(product=names, stars=values))
        for more, values in (("", stars), ("", 1e6 + stars / 8), ("--lower-is-better", -stars))
    )
    means = np.array(plain.column("ranks", "mean"))
    assert 8 * (np.array(moved.column("ranks", "mean")) - 1e6) == approx(means, abs=1e-4)
    assert mirrored.column("ranks", "mean") == approx(-means, abs=0.06)
    assert mirrored.row("ranks", "Mixer")["rank_lower"] >= 6
    assert max(plain.column("ranks", "upper")) == 5


def test_outcomes_rank_as_their_counts_do(cli):
    counts = "g,k,n\nmany,90,100\ntwo,2,2\nc,50,100\nd,60,100\ne,55,100\n"
    summed = cli.json("rank --group g --successes k --trials n", counts)
    rows = [line.split(",") for line in counts.split()[1:]]
    outcomes = [f"{g},{'yes' if i < int(k) else 'no'}" for g, k, n in rows for i in range(int(n))]
    assert (
        cli.json("rank --group g --column y", "\n".join(["g,y", *outcomes]))["ranks"]
        == summed["ranks"]
    )
    assert (summed["best"], summed.row("ranks", "two")["rank_upper"]) == ("many", 5)


def test_a_share_of_trials_on_each_item_ranks_as_that_score_does(cli):
    groups, items = np.divmod(np.arange(60), 20)
    right = np.random.default_rng(1).binomial(10, 0.2 + groups / 8 + items / 60)
    table = _csv(g=groups, i=items, k=right, n=np.full(60, 10), share=right / 10)
    counted, scored = (
        cli.json(f"rank --group g --item i --draws 200 {columns}", table)
        for columns in ("--successes k --trials n", "--column share")
    )
    assert counted["ranks"] == scored["ranks"]
    observed = (right / 10).reshape(3, 20).mean(axis=1)
    assert counted.column("ranks", "mean") == approx(observed[::-1], abs=0.03)


def test_an_unbeaten_player_gets_a_finite_strength_and_a_note(cli):
    result = cli.json(GAMES, "w,l\n" + "a,b\na,c\nb,c\nc,b\n" * 4)
    assert 0 < result.row("ranks", "a")["mean"] < 4
    assert ("'a' never lost" in result["notes"][0], result["trusted"]) == (True, True)


def test_players_who_never_meet_stop_a_gate(cli):
    games = "w,l\n" + "a,b\n" * 60 + "b,a\n" * 20 + "c,d\nd,c\n" * 40
    result = cli.json(GAMES, games)
    assert {row["name"]: row["set"] for row in result["ranks"]} == {"a": 1, "b": 1, "c": 2, "d": 2}
    assert (result["trusted"], result.row("ranks", "a")["p_best"] < 0.9) == (False, True)
    assert cli(f"{GAMES} --check 'best == a'", games).code == 3
    assert "divisions" in cli.json(GAMES, games + "b,c\n")["doubts"][0]["message"]
    assert cli.json(GAMES, games + "b,c\nd,a\n" * 20)["trusted"]


@pytest.mark.parametrize(
    ("line", "table", "words", "code"),
    [
        (GAMES, "w,l\na,b\nb,b\n", "line 3", 2),
        (f"{GAMES} --group w", "w,l\na,b\n", "cannot be used", 2),
        (STARS, "product,stars\na,1\na,3\n", "has 1 name", 2),
        (STARS, "product,stars\na,1\nb,3\n", "Nothing shows", 3),
        ("cluster --columns a", "a\n1\n1\n1\n", "the same", 2),
        ("cluster --columns a,b", "a,b\n1,2\n3,5\n", "Give 4 or more", 2),
        (SURVIVAL, "t,e\n1,1\n-2,0\n", "line 3", 2),
        (f"{SURVIVAL} --until 9", "t,e\n1,1\n2,0\n", "--until 2 or less", 2),
        ("survival --time t --event censored", "t,censored\n1,1\n2,0\n", "--censored", 2),
    ],
)
def test_bad_input_is_refused(cli, line, table, words, code):
    assert words in cli.error(line, table, code)


def test_clusters_ignore_units_and_idle_columns(cli):
    rng = np.random.default_rng(1)
    kind = rng.permutation(np.repeat([1, 2], [70, 30]))
    a, b = rng.normal(8 * kind), rng.normal(size=100)
    table = _csv(a=1e9 + a, b=1e-9 * b, same=[7] * 100, twice=2 * a)
    result = cli.json("cluster --columns a,b,same,twice --draws 100", table)
    assert result.column("members", "cluster") == list(kind)
    assert result.row("clusters", 2)["mean_twice"] == approx(2 * a[kind == 2].mean())
    assert (result["k"], len(result["notes"])) == (2, 2)


def test_survival_matches_a_table_worked_by_hand(cli):
    table = _csv(
        t=[1, 2, 2, 3, 5, 2, 4, 6], e=[1, 1, 0, 1, 0, 1, 1, 1], g=["old"] * 5 + ["new"] * 3
    )
    result = cli.json(f"{SURVIVAL} --group g --at 2,7", table)
    shares = {row["name"]: row["mean"] for row in result["survival"]}
    assert shares == approx(
        {"2 | g=old": 0.6, "2 | g=new": 2 / 3, "7 | g=old": None, "7 | g=new": 0}
    )
    old = result.row("groups", "old")
    assert (old["median"], old["restricted_mean"], result["events"]) == approx((3, 3, 6))
    assert result.row("differences", "new")["mean"] == approx(2 + 4 / 3 + 1 / 3 - 3)
    opposite = cli.json("survival --time t --censored 'e == 0' --group g --at 2,7", table)
    assert opposite["groups"] == result["groups"]


@pytest.mark.parametrize(
    ("line", "table"),
    [
        ("rank --group w --column t --draws 100", "ranks"),
        ("rank --group w --column e --draws 100", "ranks"),
        ("rank --winner w --loser l --tie e --draws 100", "ranks"),
        (f"{SURVIVAL} --group w", "groups"),
    ],
)
def test_a_weight_is_the_same_as_repeated_rows(cli, line, table):
    rows = {"a,b,1,1": 3, "a,b,4,0": 9, "b,a,2,0": 5, "b,a,5,1": 2}
    weighted = "w,l,t,e,n\n" + "".join(f"{row},{n}\n" for row, n in rows.items())
    repeated = "w,l,t,e\n" + "".join(f"{row}\n" * n for row, n in rows.items())
    expected = [approx(row) for row in cli.json(line, repeated)[table]]
    assert cli.json(f"{line} --weight n", weighted)[table] == expected


def test_a_few_equal_ratings_are_no_certainty(cli):
    result = cli.json(STARS, "product,stars\na,5\na,5\nb,4\nb,4\nc,5\n")
    assert result.row("ranks", "c")["lower"] < 4.5


def test_no_events_at_all_is_a_doubt(cli):
    assert cli.json(SURVIVAL, "t,e\n1,0\n2,0\n").column("doubts", "check") == ["few"]


def test_one_wild_score_does_not_blur_the_other_competitors(cli):
    rng, names = np.random.default_rng(2), np.repeat(list("abcdef"), 30)
    stars = np.repeat(np.arange(6), 30) + rng.normal(size=180)
    stars[0] = 1000
    last = cli.json(STARS, _csv(product=names, stars=stars)).row("ranks", "f")
    assert last["mean"] == approx(stars[-30:].mean(), abs=0.1)
    assert last["upper"] - last["lower"] == approx(4 * stars[-30:].std() / 30**0.5, rel=0.2)


@pytest.mark.parametrize(
    ("line", "check"),
    [
        ("rank --group g --successes hits --trials n --draws 100", "dispersion"),
        ("hierarchical beta --group g --successes hits --trials n", "dispersion"),
        ("hierarchical normal --group g --estimate y --se se", "heterogeneity"),
        ("rank --group g --column y --draws 400", "serial"),
    ],
)
def test_rows_of_one_name_that_cannot_be_pooled_are_doubted(cli, line, check):
    rng, same = np.random.default_rng(3), np.ones(80, int)
    for drift, expected in ((0, []), (2, [check])):
        swing = drift * np.sin(np.arange(80) / 10)
        hits, y = rng.binomial(50, 0.4 + swing / 10), rng.normal(swing)
        table = _csv(g=list("abcd") * 20, hits=hits, n=50 * same, y=y, se=same)
        assert cli.json(line, table).column("doubts", "check") == expected
