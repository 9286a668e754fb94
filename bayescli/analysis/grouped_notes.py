"""The notes of `--by` and `--each`, gathered from many answers."""

from collections import defaultdict
from collections.abc import Iterable, Set

from bayescli.phrases import listed

_MOST_NOTES = 12


class GroupedNotes:
    """Notes on many groups or rows, each said once with the names that it concerns."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._failures: dict[str, dict[str, None]] = defaultdict(dict)
        self._notes: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, name: str, notes: Iterable[str]) -> None:
        """Record the notes on one group or row."""
        for note in notes:
            self._notes[note][name] = None

    def add_failure(self, name: str, cause: str) -> None:
        """Record why one group or row has no answer."""
        self._failures[f"No answer. {cause}"][name] = None

    def notes(self, foremost: Set[str] = frozenset()) -> list[str]:
        """The first few remarks: on what has no answer, then on `foremost`, then on the rest."""
        others = sorted(self._notes.items(), key=lambda item: foremost.isdisjoint(item[1]))
        remarks = [*self._failures.items(), *others]
        notes = [
            f"{self._unit} {listed(names, most=8)}: {note}" for note, names in remarks[:_MOST_NOTES]
        ]
        left_out = len(remarks) - len(notes)
        return [*notes, f"{left_out:,} more notes are left out."] if left_out else notes
