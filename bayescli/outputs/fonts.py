"""Which installed fonts can write a picture's text."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from unicodedata import category

from matplotlib import font_manager

# It has a box for every character, and so writes none.
_PLACEHOLDERS = "Last Resort"
_UNDRAWN = ("Cc", "Cf", "Cs", "Zl", "Zp")  # controls and separators, which labels spell out


def _installed() -> Iterator[str]:
    """The families that Matplotlib knows, and then those installed since it last looked."""
    manager = font_manager.fontManager
    yield from sorted({font.name for font in manager.ttflist})
    known = len(manager.ttflist)
    for path in sorted(set(font_manager.findSystemFonts()) - {f.fname for f in manager.ttflist}):
        with suppress(OSError, RuntimeError, NotImplementedError):  # as for a font of bitmaps
            manager.addfont(path)
    yield from sorted({font.name for font in manager.ttflist[known:]})


def _characters(family: str) -> set[str]:
    try:
        wanted = font_manager.FontProperties(family=[family])
        path = font_manager.findfont(wanted, fallback_to_default=False)
    except ValueError:
        return set()
    return set(map(chr, font_manager.get_font(path).get_charmap()))


def fonts_for(text: str, preferred: Sequence[str]) -> tuple[list[str], str]:
    """Families that cover `text`, the `preferred` first, and the characters that none has."""
    missing = {c for c in f"{text}0123456789\N{MINUS SIGN}" if category(c) not in _UNDRAWN}
    families = []
    for candidates in (preferred, ["DejaVu Sans"], _installed()):
        for family in candidates:
            if not family.startswith(_PLACEHOLDERS) and (found := missing & _characters(family)):
                families.append(family)
                missing -= found
            if not missing:
                return families, ""
    return families, "".join(sorted(missing))
