"""A DNA or RNA alignment in FASTA, as the counts of the bases at each site."""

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


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace").translate(_CODES, delete=b" \t")


def _codes(lines: list[str], name: str, first_line: int) -> bytes:
    codes = _encoded("".join(lines))
    if _INVALID in codes:
        place = next(n for n, line in enumerate(lines) if _INVALID in _encoded(line))
        letter = next(c for c in lines[place] if _INVALID in _encoded(c))
        raise InputError(
            f"{name}, line {first_line + place}: {quoted(letter)} is not a DNA or RNA base. "
            "Use A, C, G, T or U, with - for a gap and N for an unknown base."
        )
    return codes


def _sequences(text: str, name: str) -> dict[int, list[str]]:
    """The title and the further lines of each, by the number of the title's line."""
    sequences: dict[int, list[str]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if line.startswith(">"):
            lines = sequences[number] = [line[1:].strip()]
        elif sequences:
            lines.append("" if line.startswith(";") else line)
        elif line.strip() and not line.startswith(";"):
            raise InputError(
                f"{name}, line {number}: this is not FASTA. Start each sequence with a line "
                "like >name."
            )
    if not sequences:
        raise InputError(f"{name} has no sequences. Give an alignment in FASTA.")
    return sequences


def parse_alignment(text: str, name: str) -> Alignment:
    """Count the bases, in either case, of sequences of one length. `name` is for messages."""
    sequences, counts, ambiguous = _sequences(text, name), np.zeros((0, 0), np.intp), 0
    for number, (title, *lines) in sequences.items():
        codes = _codes(lines, name, number + 1)
        place = f"{name}, line {number}: the sequence {quoted(title)}"
        if not codes:
            raise InputError(f"{place} is empty. Put its bases on the lines after its name.")
        if not counts.size:
            counts = np.zeros((len(BASES), len(codes)), np.intp)
        if len(codes) != counts.shape[1]:
            raise InputError(
                f"{place} has a length of {counted(len(codes), 'site')}, but the first has "
                f"{counts.shape[1]:,}. Align the sequences first, with - for gaps."
            )
        counts += np.frombuffer(codes, np.uint8) == np.arange(len(BASES), dtype=np.uint8)[:, None]
        ambiguous += codes.count(_AMBIGUOUS)
    return Alignment(len(sequences), counts.T, ambiguous)
