import pytest
from pytest import approx

from bayescli.commands.posterior import beta, gamma, normal

TABLE = "g,k,n,mean\nb,1,10,x\na,0,5,y\nb,7,8,z\n"
COUNTS = "posterior beta --successes k --trials n"


def test_columns_are_added_up(cli):
    assert cli.json(COUNTS, TABLE)["posterior"] == "beta(9,16)"


def test_a_typed_amount_holds_for_every_row(cli):
    assert cli.json("posterior beta --successes k --trials 10", TABLE)["posterior"] == "beta(9,23)"


@pytest.mark.parametrize("row", ["a,9,5,x", "a,1.5,5,x", "a,-1,5,x"])
@pytest.mark.parametrize("flags", ["", "--each"])
def test_a_bad_row_is_not_hidden_by_a_good_sum(cli, row, flags):
    assert "line 5" in cli.error(f"{COUNTS} {flags}", f"{TABLE}{row}\n")


def test_by_gives_a_row_for_each_group(cli):
    result = cli.json(f"{COUNTS} --by g", TABLE)
    assert result.column("results", "posterior") == ["beta(1,6)", "beta(9,11)"]
    assert next(iter(result["results"][0])) == list(result["intervals"][0])[-1] == "g"


def test_a_group_without_an_answer_gets_an_empty_row(cli):
    result = cli.json("posterior normal --column k --by g", TABLE)
    assert result.column("results", "median") == [None, 4]
    assert result["notes"][0].startswith("g a: No answer")
    assert cli("posterior normal --column k --by g --check 'median > 0'", TABLE).code == 2


def test_no_group_with_an_answer_is_an_error(cli):
    assert "improper" in cli.error("posterior normal --column k --by mean", TABLE, code=3)


@pytest.mark.parametrize(("bound", "code"), [(0.1, 0), (0.2, 1)])
@pytest.mark.parametrize("flags", ["--by g", "--each"])
def test_a_check_must_hold_in_every_row(cli, flags, bound, code):
    assert cli(f"{COUNTS} {flags} --accept all --check 'mean > {bound}'", TABLE).code == code


def test_each_keeps_every_row_and_column(cli):
    result = cli.json(f"{COUNTS} --each", f"{TABLE}c,,4,w\n")
    assert list(result["results"][0])[:6] == ["row", "g", "k", "n", "input_mean", "posterior"]
    assert result.column("results", "mean") == approx([2 / 12, 1 / 7, 0.8, None])
    assert "Row 4" in result["notes"][0]


@pytest.mark.parametrize(
    ("module", "line"),
    [
        (beta, f"{COUNTS} --interval hdi --rope 0.2,0.4"),
        (gamma, "posterior gamma --events k --exposure n --prior gamma:2,1"),
        (normal, "posterior normal --mean k --n n --sd 2"),
        (normal, "posterior normal --mean k --n n --sigma 2 --prior normal:0,3"),
    ],
)
def test_all_rows_at_once_equal_one_at_a_time(cli, monkeypatch, module, line):
    at_once = cli.json(f"{line} --each", TABLE)["results"]
    monkeypatch.delattr(module, "each")
    for together, alone in zip(at_once, cli.json(f"{line} --each", TABLE)["results"], strict=True):
        assert together == {
            k: approx(v, 1e-12) if isinstance(v, float) else v for k, v in alone.items()
        }


def test_one_row_without_an_answer_spares_the_others(cli):
    result = cli.json("posterior gamma --events n --exposure k --each", TABLE)
    assert result.column("results", "mean") == approx([10.5, None, 8.5 / 7])


def test_a_prior_on_standard_input_serves_every_group(cli, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    result = cli.json(f"{COUNTS} --by g --prior @- t.csv", '{"posterior": "beta(2,2)"}')
    assert result.column("results", "posterior") == ["beta(2,7)", "beta(10,12)"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{COUNTS} --prior @-", "standard input"),
        (f"{COUNTS} --each --by g", "--by"),
        ("posterior beta --successes 1 --trials 2 --each", "--each needs"),
        ("posterior beta --successes 1 --trials 2 --by g", "--by"),
        ("posterior beta --successes 1 --trials 2 t.csv", "would not be read"),
        ("posterior normal --mean k --n n --sd 1", "--each"),
    ],
)
def test_contradictory_calls(cli, line, words):
    assert words in cli.error(line, '{"posterior": "beta(2,2)"}' if "@-" in line else TABLE)
