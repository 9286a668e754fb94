"""Which of a report's figures are shown, and the user's finishing touches."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bayescli.errors import UsageError
from bayescli.figures import Chart, Figure, Means
from bayescli.options.common import Command
from bayescli.phrases import listed, quoted

_BY_DEFAULT = 2
_NAME_WORDS = 3
_FILLERS = {"a", "an", "and", "as", "at", "by", "each", "for", "in", "its", "of", "on", "the", "to"}


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", text.casefold()) if word not in _FILLERS]


def named(figures: Sequence[Figure]) -> dict[str, Figure]:
    """Each figure by the first words of its title, or more where those are taken."""
    names: dict[str, Figure] = {}
    for place, figure in enumerate(figures, 1):
        opening = _words(re.split(r"[,:;(]| with ", figure.title)[0])[:_NAME_WORDS] or ["figure"]
        candidates = (opening, _words(figure.title), [*opening, *_words(figure.x_label)])
        free = (name for name in map("-".join, candidates) if name and name not in names)
        names[next(free, f"{'-'.join(opening)}-{place}")] = figure
    return names


def _picked(names: dict[str, Figure], wanted: str) -> list[Figure]:
    if wanted == "all":
        return list(names.values())
    words = _words(wanted)
    exact = [f for place, (n, f) in enumerate(names.items(), 1) if wanted in (n, str(place))]
    loose = [f for f in names.values() if words and set(words) <= set(_words(f.title))]
    if len(exact or loose) != 1:
        raise UsageError(
            f"--figure {quoted(wanted)} {'fits several' if loose else 'is none'} of this "
            f"result's pictures. Use {listed([*names, 'all'], 'or', most=40)}."
        )
    return exact or loose


def _finished(figure: Figure, options: Command) -> Figure:
    if options.title is not None:
        figure = replace(figure, title=options.title)
    if options.xlabel is not None:
        figure = replace(figure, x_label=options.xlabel)
    if options.ylabel is not None:
        if not isinstance(figure, Chart | Means):
            raise UsageError("This picture's rows are labels, so it has no --ylabel. Leave it out.")
        figure = replace(figure, y_label=options.ylabel)
    return figure


def chosen_figures(figures: Sequence[Figure], options: Command) -> tuple[list[Figure], list[str]]:
    """The figures to draw, and the names of any that the default leaves out."""
    names = named(figures)
    if options.figure is not None:
        shown, others = _picked(names, options.figure), []
    else:
        # A size or a label is for one picture.
        count = _BY_DEFAULT if options.given.isdisjoint(options.finishing) else 1
        main = [n for n, f in names.items() if not (isinstance(f, Chart) and f.technical)][:count]
        shown, others = [names[n] for n in main], [n for n in names if n not in main]
    return [_finished(figure, options) for figure in shown], others
