import pytest
from scipy import stats

VALUES = [4.1, 5.2, 6.3, 4.8, 5.9, 7.5]
ROWS = "x\n" + "".join(f"{x}\n" for x in VALUES)


def test_a_t_test_from_rows(cli):
    result, test = (
        cli.json("frequentist mean --column x --null 5", ROWS),
        stats.ttest_1samp(VALUES, 5),
    )
    got = [result[key] for key in ("statistic", "p_value", "lower", "upper", "df")]
    assert got == pytest.approx([*test, *test.confidence_interval(), 5])


def test_a_one_sided_z_test_has_one_end(cli):
    line = "frequentist mean --mean 1 --n 16 --sigma 2 --alternative greater --level 0.975"
    result = cli.json(f"{line} --explain --plot")
    assert [result["statistic"], result["p_value"]] == pytest.approx([2, stats.norm.sf(2)])
    assert (result["lower"], result["upper"]) == (pytest.approx(1 - 1.959964 / 2, abs=1e-6), None)
    assert "above 0.02002" in result["summary"]


def test_the_bootstrap_follows_the_seed_and_not_the_row_order(cli):
    def ends(seed, rows):
        result = cli.json(f"frequentist mean --column x --bootstrap 99 --seed {seed}", rows)
        return result["bootstrap_lower"], result["bootstrap_upper"]

    assert ends(1, ROWS) == ends(1, "x\n" + "\n".join(map(str, VALUES[::-1]))) != ends(2, ROWS)


def test_the_textbook_coin(cli):
    result = cli.json("frequentist proportion --successes 115 --trials 200")
    got = [result[key] for key in ("p_value", "lower", "upper")]
    assert got == pytest.approx([0.04004, *stats.binomtest(115, 200).proportion_ci()], rel=1e-4)


def test_each_proportion_and_a_row_without_trials(cli):
    line = "frequentist proportion --successes k --trials n --null 0.2 --each"
    expected = [stats.binomtest(k, n, 0.2).pvalue for k, n in [(3, 9), (0, 40)]]
    assert cli.json(line, "k,n\n3,9\n0,40\n").column("results", "p_value") == pytest.approx(
        expected
    )
    result = cli.json(line, "k,n\n3,9\n0,40\n0,0\n")
    assert result.column("results", "p_value") == pytest.approx([*expected, None])


def test_each_mean(cli):
    result = cli.json("frequentist mean --mean m --sd s --n 4 --each", "m,s\n1,2\n3,1\n")
    assert result.column("results", "p_value") == pytest.approx(2 * stats.t.sf([1, 6], 3))


def test_power_and_sample_size(cli):
    line = "frequentist power --null 100 --true 105 --sigma 15"
    assert cli.json(f"{line} --power 0.8")["n"] == 71
    result = cli.json(f"{line} --n 36 --alpha 0.1 --alternative greater")
    assert result["type_2_error"] == pytest.approx(stats.norm.cdf(stats.norm.isf(0.1) - 2))
    assert "not on the side" in cli.json(f"{line} --n 36 --alternative less")["notes"][0]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("mean --mean 1 --n 1", 3, "spread cannot be learnt"),
        ("mean --mean 1 --n 5 --sd 0", 3, "spread cannot be learnt"),
        ("mean --mean 1 --n 5 --sd 1 --bootstrap 99", 2, "without --column"),
        ("proportion --successes 1 --trials 5 --interval hdi", 2, "credible"),
        ("power --true 1 --sigma 1", 2, "Give --n"),
        ("power --true 1 --n 5", 2, "--sigma is missing"),
        ("power --true 1 --sigma 1 --n 5 --power 0.8", 2, "--power cannot be used"),
        ("power --true 0 --sigma 1 --power 0.8", 3, "No sample size"),
    ],
)
def test_refusals(cli, line, code, message):
    assert message in cli.error(f"frequentist {line}", code=code)
