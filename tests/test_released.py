"""A program that was written against a release keeps working. Never regenerate these fixtures."""

import json
from pathlib import Path

import pytest

from scripts.record_interface import flags, shape

FILES = sorted((Path(__file__).parent / "fixtures" / "interfaces").glob("*.json"))
RELEASES = {path.stem: json.loads(path.read_text("utf-8")) for path in FILES}


def each(part):
    cases = [
        pytest.param(name, recorded, id=f"{version} {name}")
        for version, release in RELEASES.items()
        for name, recorded in release[part].items()
    ]
    assert cases
    return pytest.mark.parametrize(("name", "recorded"), cases)


@each("flags")
def test_flags_are_typed_as_before(name, recorded):
    now = flags(name)
    assert recorded.keys() <= now.keys()
    for flag, (kind, *traits) in recorded.items():
        assert now[flag][0] == kind, flag
        takes_any_word = not set(now[flag]) - {kind, "repeatable"}
        kept = {"repeatable"} & set(traits) if takes_any_word else set(traits)
        assert kept <= set(now[flag]), flag


@each("calls")
@pytest.mark.usefixtures("cli")
def test_keys_and_columns_keep_their_places(name, recorded):
    now = shape(name)
    assert now is not None
    assert set(recorded["inputs"]) <= set(now["inputs"])
    before = {part: names for part, names in recorded.items() if part != "inputs"}
    assert {part: now.get(part, [])[: len(names)] for part, names in before.items()} == before
