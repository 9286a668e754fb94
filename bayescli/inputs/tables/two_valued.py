"""Columns with two outcomes, and which of them counts as positive."""

from collections.abc import Sequence

from bayescli.errors import UsageError
from bayescli.phrases import listed, quoted

POSITIVE_FOR = {"0": "1", "false": "true", "no": "yes", "neg": "pos", "negative": "positive"}
# Enough spellings of two labels, such as yes, Yes and YES, to be sure of a third.
MOST_SPELLINGS = 40


def outcome(label: str) -> str:
    """Labels that differ only in case are the same outcome."""
    return label.casefold()


def is_outcome_word(cell: str) -> bool:
    """Whether a cell is yes, no or one of their kin."""
    return outcome(cell.strip()) in {*POSITIVE_FOR, *POSITIVE_FOR.values()}


def choose_positive(column: str, labels: Sequence[str], typed: str | None) -> str:
    """The positive one of a column's labels. It need not occur, if all the rows are negative."""
    spelling = {outcome(label): label for label in labels}
    found = listed(map(quoted, spelling.values()), most=6)
    if len(spelling) > 2:
        shown = found if len(spelling) <= 6 else ", ".join(map(quoted, labels[:6])) + " and more"
        counts = " For counts of successes, see --trials." if all(map(str.isdigit, labels)) else ""
        raise UsageError(
            f"Column {quoted(column)} must have two values, such as 1 and 0, but has {shown}. "
            f"Recode it to two, or name a value that means missing with --missing.{counts}"
        )
    if len(labels) > len(spelling) == 1 and not is_outcome_word(labels[0]):
        raise UsageError(
            f"Column {quoted(column)} has only {listed(map(quoted, labels), most=6)}, which differ "
            "just in case and so count as one value. Give its two outcomes different words."
        )
    if typed is not None:
        return _typed_positive(column, spelling, typed)
    positives = [label for key, label in spelling.items() if key in POSITIVE_FOR.values()]
    if len(positives) == 1 and not _may_be_coded_one_two(spelling):
        return positives[0]
    if not positives and len(spelling) < 2 and all(key in POSITIVE_FOR for key in spelling):
        return POSITIVE_FOR[next(iter(spelling), "0")]
    raise UsageError(
        f"Column {quoted(column)} has {found}, and a guess at which is positive could reverse "
        "the answer. Name it with --positive LABEL."
    )


def _may_be_coded_one_two(spelling: dict[str, str]) -> bool:
    """Beside 2, a 1 often means no."""
    return "1" in spelling and any(key[0].isdigit() for key in spelling.keys() - {"0", "1"})


def _typed_positive(column: str, spelling: dict[str, str], typed: str) -> str:
    if outcome(typed) in spelling:
        return spelling[outcome(typed)]
    if len(spelling) < 2:
        return typed
    raise UsageError(
        f"--positive {quoted(typed)} is not in column {quoted(column)}. "
        f"Choose {listed(map(quoted, spelling.values()), 'or')}."
    )
