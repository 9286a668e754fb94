import json
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import CategoricalNB, MultinomialNB

from bayescli.core import naive_bayes
from bayescli.inputs.features import words

STORED = Path(__file__).parents[1] / "fixtures" / "v1-naive-bayes.json"
MIXED = """y,colour,size,note
a,red,1.0,so so
a,red,1.4,so good
a,blue,0.9,good
b,blue,2.2,bad
b,red,2.9,so bad
"""
NEW = "colour,size,note\nblue,1.9,so very good\n"


def _predict(cli, formula, training, new, flags=""):
    assert cli(f"classify '{formula}' --save m.json {flags}", training).code == 0
    return cli.json("predict m.json", new)


def test_words_agree_with_multinomial_naive_bayes(cli):
    table = Path("examples/messages.csv").read_text()
    labels, bodies = zip(*(line.split(",") for line in table.splitlines()[1:]), strict=True)
    counts = CountVectorizer(token_pattern=r"\w+").fit_transform(bodies)
    peer = MultinomialNB(alpha=0.5).fit(counts, labels).predict_proba(counts)
    result = _predict(cli, "label ~ text(body)", table, table, "--smoothing 0.5")
    assert result.column("predictions", "p_spam") == approx(peer[:, 1], 1e-10)


def test_factors_agree_with_categorical_naive_bayes(cli):
    codes = np.random.default_rng(0).integers(0, 3, (60, 3))
    table = "y,f,g\n" + "".join(f"{y},f{f},g{g}\n" for y, f, g in codes)
    peer = CategoricalNB(class_prior=[0.2, 0.3, 0.5]).fit(codes[:, 1:], codes[:, 0])
    result = _predict(cli, "y", table, table, "--class-prior 2=0.5,0=0.2,1=0.3")
    assert result.column("predictions", "p_2") == approx(peer.predict_proba(codes[:, 1:])[:, 2])


def test_a_number_has_the_ratio_of_two_dense_evidences():
    x, classes = np.array([1.0, 1.4, 0.9, 2.2, 2.9]), np.array([0, 0, 0, 1, 1])
    model = naive_bayes.fit(
        naive_bayes.Features(x[:, None], []),
        classes,
        np.ones(len(classes)),
        np.array([0.5, 0.5]),
        1,
    )
    variance = (3 * x[:3].var() + 2 * x[3:].var()) / 5 + x.var() / 1000

    def evidence(values):
        shape = variance * (np.eye(len(values)) + 100)
        return stats.multivariate_t([x.mean()] * len(values), shape, df=1).logpdf(values)

    dense = [evidence([*x[classes == k], 1.9]) - evidence(x[classes == k]) for k in (0, 1)]
    assert model.log_likelihoods(naive_bayes.Features(np.array([[1.9]]), []))[0] == approx(dense)


def test_units_and_a_constant_feature_change_nothing(cli):
    def chance(shift, scale):
        rows = [(y, shift + scale * x) for y, x in [("a", 1), ("a", 1), ("b", 2), ("b", 4)]]
        table = "y,x,same\n" + "".join(f"{y},{x},7\n" for y, x in rows)
        return _predict(cli, "y", table, f"x,same\n{shift + scale * 1.5},8\n")["predictions"][0][
            "p_a"
        ]

    assert 0.01 < chance(0, 1) < 0.99
    assert chance(1e9, 1024) == approx(chance(0, 1), 1e-8)


def test_many_features_give_probabilities():
    classes = np.arange(20) % 2
    features = naive_bayes.Features(
        np.random.default_rng(0).random((20, 1500)) + classes[:, None], []
    )
    model = naive_bayes.fit(features, classes, np.ones(len(classes)), np.array([0.5, 0.5]), 1)
    assert model.probabilities(features)[:, 1] == approx(classes)


def test_unseen_and_missing_features_are_ignored_with_a_note(cli):
    result = _predict(
        cli, "y ~ colour + size + text(note)", MIXED, "colour,size,note\ngreen,,new\n"
    )
    assert result["predictions"][0]["p_a"] == approx(0.6)
    assert "unseen level" in result["notes"][0]


def test_accuracy_is_of_held_out_rows(cli):
    """Each text is unique, so a fit that had seen a row would always get it right."""
    result = cli.json(
        "classify 'y ~ text(t)'", "y,t\n" + "".join(f"{i % 3 > 0},w{i}\n" for i in range(30))
    )
    assert result["accuracy"] == result["baseline_accuracy"] == approx(2 / 3)
    assert result.row("confusion", "False") == {"actual": "False", "as_False": 0, "as_True": 10}


def test_the_order_of_rows_and_columns_does_not_matter(cli):
    header, *rows = Path("examples/patients.csv").read_text().splitlines()
    random.Random(0).shuffle(rows)
    turned = "".join(",".join(line.split(",")[::-1]) + "\n" for line in [header, *rows])
    assert cli.json("classify ill", turned) == cli.json("classify ill examples/patients.csv")


def test_words_keep_their_marks():
    assert words("WIN £5, Größe! हिन्दी") == ["win", "5", "größe", "हिन्दी"]


@pytest.mark.parametrize(
    ("line", "table", "cause"),
    [
        ("'y ~ colour * size'", MIXED, "interactions"),
        ("y --class-prior 0.5,0.6", MIXED, "adds up to 1.1"),
        ("y --class-prior a=0.5,c=0.5", MIXED, "a and b"),
        ("'y ~ log(size - 1)'", MIXED, "line 2"),
        ("y", "y,x\na,1\na,2\n", "two classes"),
    ],
)
def test_refusals(cli, line, table, cause):
    assert cause in cli.error(f"classify {line}", table)


def test_a_model_of_format_1_still_predicts(cli):
    fresh = _predict(cli, "y ~ colour + size + text(note)", MIXED, NEW)["predictions"][0]
    assert cli.json(f"predict {STORED}", NEW)["predictions"][0]["p_a"] == approx(
        fresh["p_a"], 1e-12
    )


@given(st.data(), st.sampled_from([None, -1, 0, 1e308, "x", "text(z)", [], [[]], {}, True]))
def test_a_damaged_model_is_refused_or_gives_probabilities(cli, data, damage):
    model = node = json.loads(STORED.read_text())
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = damage
    Path("m.json").write_text(json.dumps(model))
    outcome = cli("predict m.json --get predictions.1.decision", NEW)
    assert (outcome.code, outcome.out == "null\n") in [(0, False), (2, False)]


def test_blocks_of_rows_change_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    classes, prior = rng.integers(7, size=200), np.full(7, 1 / 7)
    said = naive_bayes.Occurrences(np.repeat(np.arange(200), 2), rng.integers(5, size=400), 5)
    features = naive_bayes.Features(rng.normal(classes[:, None], 2, (200, 3)), [said])
    model = naive_bayes.fit(features, classes, np.ones(200), prior, 1)
    arguments = model, features, classes, np.ones(200)
    whole = naive_bayes.held_out_confusion(*arguments, np.random.default_rng(1))
    assert whole.sum(axis=1).tolist() == np.bincount(classes).tolist()
    monkeypatch.setattr(naive_bayes, "_HELD_CELLS", 50)
    monkeypatch.setattr(naive_bayes, "_CACHED_CELLS", 1)
    assert (naive_bayes.held_out_confusion(*arguments, np.random.default_rng(1)) == whole).all()
