"""The arm that the others are measured from, in every command that has one."""

import json

import pytest

from bayescli.inputs.baseline import choose_baseline

COMMANDS = [
    "compare proportions --column y",
    "compare rates --column y",
    "compare means --column y",
    "compare metrics --metric y",
    "plan proportions --column y --lift 10%",
    "bayes-factor t-test --column y",
]


def rows(*arms):
    lines = (f'"{arm}",{int(i % 3 == 0)},{i // 6}\n' for i in range(12) for arm in arms)
    return "arm,y,part\n" + "".join(lines)


def baseline_of(cli, command, table):
    result = cli.json(f"{command} --group arm", table)
    return result.get("baseline") or result["inputs"]["baseline"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_measures_from_the_control(cli, command):
    assert baseline_of(cli, command, rows("new", "old")) == "old"
    assert baseline_of(cli, f"{command} --baseline new", rows("new", "old")) == "new"


@pytest.mark.parametrize(
    ("baseline", "others"),
    [
        ("control", ["Treatment"]),
        ("PLACEBO", ["10mg", "20mg"]),
        ("pre-launch", ["post-launch"]),
        ("oldCheckout", ["express"]),
        ("main", ["feature"]),
        ("control", ["better than control"]),
        ("10% off", ["20% off"]),
        ("full price", ["half off"]),
        ("v9", ["v10"]),
        ("0.25mg", ["0.5mg"]),
        ("-1", ["0", "1"]),
        ("a", ["B"]),
        ("blue", ["Green"]),
    ],
)
def test_the_default_does_not_depend_on_the_order_of_rows(cli, baseline, others):
    for arms in ([baseline, *others], [*others, baseline]):
        assert baseline_of(cli, COMMANDS[0], rows(*arms)) == baseline


def test_typed_arms_keep_their_order_unless_one_is_a_control():
    assert choose_baseline(["red", "blue"], None).name == "red"
    assert choose_baseline(["new", "old"], None).name == "old"


def test_hyperfines_first_command_is_the_baseline(cli):
    runs = [{"command": name, "times": [1, 2, 4]} for name in ("zstd", "gzip")]
    result = cli.json("compare means --group command --column time", json.dumps({"results": runs}))
    assert result["baseline"] == "zstd"
