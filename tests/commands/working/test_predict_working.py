import numpy as np
import polars as pl
import pytest
from scipy import stats

HOUSES = "examples/houses.csv"


def test_the_steps_and_bars_of_classes_follow_from_bayes_rule(cli, show):
    rows = pl.read_csv(HOUSES).select("district", "area")
    cli.json("classify district --save classes.json", rows.write_csv())
    shown = show(f"predict classes.json {HOUSES}")
    result = cli.json(f"predict classes.json {HOUSES}")["predictions"]
    names = sorted(set(rows["district"]))
    area = rows["area"].to_numpy()
    areas = [area[rows["district"].to_numpy() == name] for name in names]
    n, means = np.array([[len(each), each.mean()] for each in areas]).T
    squares = n * [each.var() for each in areas]
    squares += squares.sum() / n.sum() + 0.001 * area.var()
    squares += 0.01 * n / (n + 0.01) * (means - area.mean()) ** 2
    centres = (n * means + 0.01 * area.mean()) / (n + 0.01)
    scales = np.sqrt(squares / (n + 1) * (1 + 1 / (n + 0.01)))
    prior = n / n.sum()
    joint = prior * stats.t.pdf(area[0], n + 1, centres, scales)
    shown.says("Prior:", *prior)
    shown.says("Posterior:", 1, 1, *joint / joint.sum())
    shown.says("Decision:", *1 - joint / joint.sum())
    decisions = [row["decision"] for row in result]
    assert list(shown.figures[0].values) == [decisions.count(name) for name in names]


def test_the_steps_and_bars_of_categories_are_their_predicted_chances(cli, show):
    cli.json(f"regress 'district ~ area' {HOUSES} --family categorical --save odds.json")
    shown = show(f"predict odds.json {HOUSES}")
    result = cli.json(f"predict odds.json {HOUSES}")
    chances = np.array([result.column("predictions", f"p_{n}") for n in shown.figures[0].labels])
    shown.says("Average:", 1, *chances[:, 0])
    shown.says("Decision:", *1 - chances[:, 0])
    assert shown.figures[0].values == pytest.approx(chances.mean(axis=1))
    # With an intercept, the fitted chances add up to about each label's count.
    shares = pl.read_csv(HOUSES)["district"].value_counts(normalize=True).sort("district")
    assert shown.figures[0].values == pytest.approx(list(shares["proportion"]), abs=0.02)
