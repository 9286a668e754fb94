"""Which of some labelled groups the others are measured from."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from bayescli.errors import InputError
from bayescli.inputs.sources import Sources
from bayescli.phrases import listed, quoted

if TYPE_CHECKING:
    from bayescli.inputs.tables import Table

# These mark a control anywhere in its name, as in "old checkout".
_CONTROL_WORDS = {
    "control", "controls", "ctrl", "ctl", "baseline", "placebo", "sham", "holdout", "untreated",
    "unexposed", "old", "before", "original", "legacy", "incumbent",
}  # fmt: skip
# These do only if they are all that tells it from the others: "flag off", but not "10% off".
_CONTROL_NAMES = {
    "pre", "main", "master", "trunk", "base", "off", "disabled", "without", "no", "false", "none",
    "ref", "reference", "vehicle", "default", "current", "existing", "previous", "prev", "orig",
    "standard", "usual", "champion", "stable", "prod", "production",
}  # fmt: skip
_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_a-z]+(?![a-z])|[^\W\d_]+|\d+")
_DECIMAL, _DIGITS = re.compile(r"((?:^-)?\d+(?:[.,]\d+)?)"), re.compile(r"((?:^-)?\d+)")
_HYPERFINE_COLUMNS = (("command", "time"), ("command", "mean", "stddev"))


@dataclass(frozen=True)
class Baseline:
    """The baseline's label. `unordered` says so if only the alphabet chose it, for a `Report`."""

    name: str
    unordered: str = ""


def _distinct_words(names: Sequence[str]) -> dict[str, set[str]]:
    """The words of each name that not all the names have."""
    words = {name: {word.casefold() for word in _WORD.findall(name)} for name in names}
    shared = set.intersection(*words.values())
    return {name: found - shared or found for name, found in words.items()}


def controls_among(names: Sequence[str]) -> list[str]:
    """The names that are most like a control's, if any are."""
    words = _distinct_words(names)
    return (
        [name for name in names if len(words[name]) == 1 and words[name] <= _CONTROL_WORDS]
        or [name for name in names if words[name] & _CONTROL_WORDS]
        or [name for name in names if len(words[name]) == 1 and words[name] <= _CONTROL_NAMES]
    )


def _first_sorted(names: Sequence[str], number: re.Pattern[str]) -> str:
    """Blind to case, and with numbers by value, so that v9 comes before v10."""

    def key(name: str) -> list[str | float]:
        parts = number.split(name.casefold())
        return [float(part.replace(",", ".")) if i % 2 else part for i, part in enumerate(parts)]

    return min(names, key=key)


def _is_sequence(names: Sequence[str]) -> bool:
    """Whether the names count up, as A, B and v1, v2 do."""
    if len({_DECIMAL.sub("#", name.casefold()) for name in names}) == 1:
        # 3.10 is below 3.9 as a dose, and above it as a release.
        return _first_sorted(names, _DECIMAL) == _first_sorted(names, _DIGITS)
    letters = sorted("".join(words) for words in _distinct_words(names).values())
    if any(len(letter) != 1 for letter in letters):
        return False
    return letters[0] == "a" or ord(letters[1]) - ord(letters[0]) == 1


def _default(names: Sequence[str], in_given_order: bool) -> Baseline:
    candidates = controls_among(names) or names
    if in_given_order or len(candidates) == 1:
        return Baseline(candidates[0])
    first = _first_sorted(candidates, _DECIMAL)
    if _is_sequence(candidates):
        return Baseline(first)
    return Baseline(
        first,
        f"Only the alphabet makes {quoted(first)} the baseline, and the wrong one would reverse "
        f"the answer. Name it with --baseline: {listed(map(quoted, names), 'or', most=6)}.",
    )


@lru_cache(maxsize=1)  # every group of --by asks, and the answer takes a pass over the table
def _default_of_table(whole: Table, column: str) -> Baseline:
    names = whole.levels(column)
    if _is_hyperfine(whole, column):
        labels = next(whole.batches(labels=[column])).labels[column]
        first = labels.values[labels.codes[0]]
        return _default([first, *(name for name in names if name != first)], True)
    return _default(names, False)


def _is_hyperfine(table: Table, column: str) -> bool:
    return column == "command" and table.columns[:3] in _HYPERFINE_COLUMNS


def choose_baseline(
    names: Sequence[str],
    named: str | None,
    sources: Sources | None = None,
    column: str | None = None,
) -> Baseline:
    """The one `named` by --baseline; else one named like a control; else the first.

    Typed names come in the order typed. For the labels of a table, give `sources` and their
    `column`: the first is then hyperfine's first command, or else the first in sorted order, and
    it is the same in every group of --by.
    """
    if len(names) < 2:
        raise InputError(
            f"There is only one arm, {quoted(names[0])}. Give at least two to compare."
        )
    if named is not None:
        chosen = Baseline(named if named in names else unicodedata.normalize("NFC", named.strip()))
    elif sources is None or column is None:
        chosen = _default(names, in_given_order=True)
    else:
        whole = sources.whole_table()
        column = whole.column(column, "--group")
        from_whole = sources.group is not None or _is_hyperfine(whole, column)
        chosen = _default_of_table(whole, column) if from_whole else _default(names, False)
    if chosen.name in names:
        return chosen
    if named is None or (sources is not None and sources.group is not None):
        raise InputError(
            f"The baseline {quoted(chosen.name)} has no rows here. Add them, or name a --baseline "
            "that every group has."
        )
    choices = listed(map(quoted, names), "or")
    raise InputError(f"--baseline {quoted(named)} is not an arm. Choose {choices}.")
