"""A DNA or RNA alignment in FASTA, as the counts of the bases at each site."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Indices
from bayescli.errors import InputError
from bayescli.phrases import counted, quoted

BASES = "ACGT"
_AMBIGUOUS, _INVALID = 5, 6  # the codes that follow the four bases and the gaps
_LETTERS = ("A", "C", "G", "TU", "-.~", "RYSWKMBDHVNX?")
_CODE_OF = {ord(c): code for code, upper in enumerate(_LETTERS) for c in upper + upper.lower()}
_CODES = bytes(_CODE_OF.get(byte, _INVALID) for byte in range(256))


@dataclass(frozen=True)
class Alignment:
    """`counts` has a row for each site and a column for each of `BASES`. U counts as T."""

    sequences: int
    counts: Indices
    ambiguous: int  # letters such as N, which are left out as gaps are


@dataclass(frozen=True)
class _Record:
    title: str
    line: int
    lines: list[str]

    def codes(self, name: str) -> bytes:
        codes = _encoded("".join(self.lines))
        if _INVALID in codes:
            place = next(n for n, line in enumerate(self.lines) if _INVALID in _encoded(line))
            letter = next(c for c in self.lines[place] if _INVALID in _encoded(c))
            raise InputError(
                f"{name}, line {self.line + 1 + place}: {quoted(letter)} is not a DNA or RNA base. "
                "Use A, C, G, T or U, with - for a gap and N for an unknown base."
            )
        return codes


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace").translate(_CODES, delete=b" \t")


def _records(text: str, name: str) -> Iterator[_Record]:
    record = None
    for number, line in enumerate(text.splitlines(), 1):
        if line.startswith(">"):
            if record:
                yield record
            record = _Record(line[1:].strip(), number, [])
        elif record:
            record.lines.append("" if line.startswith(";") else line)
        elif line.strip() and not line.startswith(";"):
            raise InputError(
                f"{name}, line {number}: this is not FASTA. Start each sequence with a line "
                "like >name."
            )
    if record is None:
        raise InputError(f"{name} has no sequences. Give an alignment in FASTA.")
    yield record


def parse_alignment(text: str, name: str) -> Alignment:
    """Count the bases, in either case, of sequences of one length. `name` is for messages."""
    counts, sequences, ambiguous = np.zeros((len(BASES), 0), np.intp), 0, 0
    for record in _records(text, name):
        codes = record.codes(name)
        place = f"{name}, line {record.line}: the sequence {quoted(record.title)}"
        if not codes:
            raise InputError(f"{place} is empty. Put its bases on the lines after its name.")
        if not sequences:
            counts = np.zeros((len(BASES), len(codes)), np.intp)
        if len(codes) != counts.shape[1]:
            raise InputError(
                f"{place} has a length of {counted(len(codes), 'site')}, but the first has "
                f"{counts.shape[1]:,}. Align the sequences first, with - for gaps."
            )
        counts += np.frombuffer(codes, np.uint8) == np.arange(len(BASES), dtype=np.uint8)[:, None]
        sequences, ambiguous = sequences + 1, ambiguous + codes.count(_AMBIGUOUS)
    return Alignment(sequences, counts.T, ambiguous)
