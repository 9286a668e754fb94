"""Labels that look alike: a stray spelling of a word, or two labels that may really differ."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from bayescli.inputs.tables.cells import tidy
from bayescli.inputs.tables.two_valued import is_outcome_word
from bayescli.phrases import listed, quoted

# Release 3.10 is not release 3.1.
ZERO_AT_THE_END = re.compile(r"-?[0-9]+[.,][0-9]*[1-9]0+")
_NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)} | {0x3000: ord(" ")}


def _bare(label: str) -> str:
    """Case tells codes apart, like the genotypes `Aa` and `AA` or the genes `Sox2` and `SOX2`."""
    label = label if label.isascii() else label.translate(_NARROW)
    word = label.removesuffix(".").lower()
    is_word = len(set(word)) > 2 and word.replace(" ", "").replace("-", "").isalpha()
    return word if is_word or is_outcome_word(word) else label


class Spellings:
    """A label's usual spelling is the one that it has two times in three in the first rows."""

    def __init__(self, sample: Callable[[str], list[str]]) -> None:
        self._sample = sample
        self._usual = cache(self._usual_spellings)
        self._strays: dict[str, dict[str, str]] = defaultdict(dict)

    def _usual_spellings(self, column: str) -> dict[str, str]:
        counts = Counter(map(tidy, self._sample(column)))
        alike = Counter(map(_bare, counts.elements()))
        return {_bare(s): s for s, n in counts.items() if n > 1 and 3 * n >= 2 * alike[_bare(s)]}

    def usual(self, column: str, label: str) -> str:
        """The label, or the one of which it is a stray spelling."""
        known = self._usual(column)
        usual = known.get(_bare(label), label) if known else label
        if usual != label:
            self._strays[column][label] = usual
        return usual

    def notes(self, column: str, labels: Iterable[str]) -> Iterator[str]:
        """On the stray spellings, and on `labels` that still look alike."""
        if strays := sorted(self._strays[column].items()):
            read = listed((f"{quoted(a)} as {quoted(b)}" for a, b in strays), most=3)
            yield f"In column {quoted(column)}, read {read}. If they differ, add --exact-labels."
        alike = defaultdict(list)
        for label in sorted(labels):
            bare = label.rstrip("0") if ZERO_AT_THE_END.fullmatch(label) else label.rstrip(".")
            alike[unicodedata.normalize("NFKC", bare).casefold()].append(label)
        if sets := [" / ".join(map(quoted, same)) for same in alike.values() if len(same) > 1]:
            yield (
                f"Column {quoted(column)} has labels that differ only in case, letter width, a "
                "final full stop or final zeros, and they count as different: "
                f"{listed(sets, most=3)}."
            )
