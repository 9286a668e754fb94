"""Model files of every released version must go on predicting the same, so never rewrite one."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescli.inputs.saved_models import read_model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models"
EXPECTED = json.loads((FIXTURES / "predictions.json").read_text())
ROWS = (FIXTURES / "rows.csv").read_text()
LINEAR = (FIXTURES / "v1-linear.json").read_text()

ODD_VALUES = st.sampled_from(
    [
        *(None, True, 0, -1, 2, 0.5, 1e308, -1e200, 1e-320, 10**400, float("nan")),
        *("", "x", "poisson", "linear", "naive-bayes", "text(age)", "factor(age)", "\ud800"),
        *([], [[]], [0], [[1, 2], [3]], ["a", "a"], {}, {"a": 1}),
    ]
)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_file_predicts_the_same(cli, name):
    rows = cli.json(f"predict '{FIXTURES / name}'", ROWS)["predictions"]
    for row, expected in zip(rows, EXPECTED[name], strict=True):
        assert {key: row[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_that_is_written_anew_predicts_the_same(cli, name):
    Path("m.json").write_text(read_model((FIXTURES / name).read_text(), name)[0].text())
    old, new = (cli.json(f"predict '{path}'", ROWS) for path in (FIXTURES / name, "m.json"))
    assert new["predictions"] == old["predictions"]


def test_the_file_does_not_grow_with_the_rows(cli):
    sizes = []
    for count in (30, 3000):
        rows = "y,x\n" + "".join(f"{i * i % 17},{i % 11}\n" for i in range(count))
        cli.json("regress y --prior ridge --lambda 1 --accept all --save m.json", rows)
        sizes.append(Path("m.json").read_text().count(","))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("[1, 2]", "JSON of another kind"),
        ('{"command": "regress", "schema_version": 1}', "a command's result"),
        ("[" * 100_000, "not JSON"),
        (LINEAR[:400], "cut short"),
        (LINEAR.replace('"version": 1', '"version": 2'), "newer bayescli"),
        (LINEAR.replace('"linear"', '"forest"'), "unknown kind"),
        (LINEAR.replace('"noise": [', '"noise": [-'), "damaged"),
        (LINEAR.replace('"centre": [', '"centre": [1, '), "'centre' is missing or wrong"),
    ],
    ids=range(9),
)
def test_other_files_are_refused_with_the_reason(cli, text, words):
    Path("m.json").write_text(text)
    assert words in cli.error("predict m.json", ROWS)


@settings(max_examples=150)
@given(st.sampled_from(sorted(EXPECTED)), st.data())
def test_any_mutation_gives_predictions_or_a_refusal(cli, name, data):
    node = model = json.loads((FIXTURES / name).read_text())
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 5))):
            break
        node = node[key]
    if data.draw(st.integers(0, 5)):
        node[key] = data.draw(ODD_VALUES)
    else:
        del node[key]
    Path("m.json").write_text(json.dumps(model))
    outcome = cli("predict m.json", ROWS)
    assert (outcome.code, outcome.out.count("\n")) in [(0, 3), (2, 0)], outcome.err
