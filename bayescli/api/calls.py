"""One call of a command from Python, and its result."""

from __future__ import annotations

import json
import os
import warnings
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from bayescli import analysis
from bayescli.api.keywords import (
    as_text,
    fields_of,
    is_sequence,
    naming_keywords,
    takes_table,
    unknown_keyword,
)
from bayescli.errors import CheckFailedError, NoAnswerError, UsageError
from bayescli.options.base import Spec
from bayescli.options.catalog import COMMANDS, name_of
from bayescli.options.common import Command
from bayescli.options.spelling import from_texts
from bayescli.outputs.cells import json_value
from bayescli.outputs.delivery import Delivery
from bayescli.outputs.files import write_files
from bayescli.outputs.paths import look_up
from bayescli.outputs.presentation import NO_MATPLOTLIB, Presentation
from bayescli.report import Rows

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


@contextmanager
def _quietly(options: type[Command]) -> Iterator[None]:
    """Libraries' warnings are kept from the caller, as they are on the command line."""
    with warnings.catch_warnings(action="ignore"), naming_keywords(options):
        yield


def _materialised(rows: Rows) -> Rows:
    """A streamed table is worked out now, so that bad input raises in the call."""
    chunks = list(rows.chunks())
    return replace(rows, chunks=lambda: chunks)


class Result:
    """What a command found. `print` gives the terminal's text, and a notebook shows HTML."""

    def __init__(self, shown: Presentation, delivery: Delivery) -> None:
        self._shown, self._guard = shown, delivery.guard
        self._report, self._options = shown.report, shown.options
        weakref.finalize(self, shown.sources.stack.close)

    def __getitem__(self, path: str) -> Any:
        """The value at a path like `mean` or `coefficients.x.mean`; a list for `*` or with `by`."""
        with _quietly(type(self._options)):
            found = look_up(self._report, path)
        values = [
            o.value if isinstance(o.value, dict | list) else json_value(o.value) for o in found
        ]
        for_each = ".*." in path or (not self._report.values and path.count(".") == 0)
        by_group = self._report.groups and not path.startswith(("results.", "inputs."))
        return values if values[1:] or for_each or by_group else values[0]

    __iter__ = None  # or else `in` would try the paths 0, 1, 2...

    @property
    def notes(self) -> list[str]:
        """What the command would print to standard error."""
        return self._shown.remarks()

    @property
    def summary(self) -> str:
        """The conclusion, or the doubt that stands in its place."""
        return self._report.meaning

    def table(self, name: str | None = None) -> pl.DataFrame:
        """A table by name, the flat values as `values`, or else the main table."""
        from bayescli.outputs.frames import whole_frame

        with _quietly(type(self._options)):
            return whole_frame(self._shown.rows(name))

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        with _quietly(type(self._options)):
            return dict(json.loads("".join(self._shown.rendered("json"))))

    def plot(self, figure: str | None = None) -> Figure:
        """The main pictures, or the one that is named, or `all`."""
        if not find_spec("matplotlib"):
            raise UsageError(f"plot() {NO_MATPLOTLIB}")
        from bayescli.outputs.canvas import canvas_of
        from bayescli.outputs.figure_choice import chosen_figures

        options = replace(self._options, figure=figure or self._options.figure)
        with _quietly(type(options)):
            canvas, note = canvas_of(
                chosen_figures(self._report.figures(), options)[0], options.size
            )
        self._shown.further_notes += filter(None, [note])
        return canvas

    def draws(self) -> pl.DataFrame:
        """Draws from the posterior of a fitted model."""
        from bayescli.outputs.frames import whole_frame

        if self._report.draws is None:
            raise UsageError("This result has no draws. Use regress or model, without by.")
        with _quietly(type(self._options)):
            return whole_frame(self._report.draws())

    def predict(self, data: Any, **keywords: Any) -> Result:
        """Predict new rows from a fitted model, with any of the keywords of `predict`."""
        return call("predict", {"model": self, "data": data, **keywords})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a fitted model, for `predict`."""
        with _quietly(type(self._options)):
            text = self._model_text()
            self._guard.refuse_input(os.fspath(path), "save()")
            write_files({os.fspath(path): [text]})

    def _model_text(self) -> str:
        if self._report.saved is None:
            remedy = "Pass save=PATH to the call" if "save" in self._options.specs() else "Fit one"
            raise UsageError(
                f"This result of {name_of(self._options)} holds no model to save or to predict "
                f"from. {remedy}, without by."
            )
        return self._report.saved()

    def __str__(self) -> str:
        with _quietly(type(self._options)):
            return "".join(self._shown.rendered("table")).rstrip("\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from bayescli.outputs.html import as_html

        with _quietly(type(self._options)):
            return as_html(self._shown.view(), whole_page=False)


def _is_table(value: Any, spec: Spec) -> bool:
    is_frame = hasattr(value, "collect_schema") or hasattr(value, "columns")
    return takes_table(spec) and (is_frame or isinstance(value, Mapping))


def _texts(keyword: str, value: Any, spec: Spec, held: dict[str, Any]) -> list[str]:
    """What one would type. A table or a result goes into `held`, under the name that is typed."""
    if isinstance(value, Result):
        is_model = spec.metavar == "MODEL"
        held[keyword] = value._model_text() if is_model else json.dumps(value.to_dict())
        return [keyword if is_model else f"@{keyword}"]
    if _is_table(value, spec):
        held[keyword] = value
        return [keyword]
    if isinstance(value, bool):
        raise UsageError(f"{keyword} is not a switch. Give it a value: {spec.metavar}.")
    if takes_table(spec) and not isinstance(value, str | os.PathLike):
        raise UsageError(
            f"{keyword} cannot be a {type(value).__name__}. Give a path, a Polars or pandas "
            "frame, or a dict of columns."
        )
    if spec.repeatable and isinstance(value, Mapping):
        return [as_text({key: item}, keyword) for key, item in value.items()]
    items = value if spec.repeatable and is_sequence(value) else [value]
    return [as_text(item, keyword) for item in items]


def _options(declared: type[Command], given: Mapping[str, Any], held: dict[str, Any]) -> Command:
    fields, typed = fields_of(declared), dict[str, list[str]]()
    for keyword, value in given.items():
        spec = declared.specs()[fields[keyword]][0]
        if spec.kind != "switch":
            if value is not None and (texts := _texts(keyword, value, spec, held)):
                typed[fields[keyword]] = texts
        elif value not in (True, False, None):
            raise UsageError(f"{keyword} is True or False, but is {value!r}.")
        elif value:
            typed[fields[keyword]] = []
    return from_texts(declared, typed)


def call(command: str, given: Mapping[str, Any]) -> Result:
    """Run a command as the command line does, and write the files that it is asked for."""
    declared = COMMANDS[command].options()
    assert issubclass(declared, Command)
    if unknown := given.keys() - fields_of(declared):
        raise TypeError(unknown_keyword(declared, min(unknown)))
    with ExitStack() as stack, _quietly(declared):
        held: dict[str, Any] = {}
        options = _options(declared, given, held)
        delivery = Delivery(options, prints=False)
        sources = analysis.sources_of(options, ExitStack(), delivery.guard.reading)
        stack.push(sources.stack)
        sources.held, sources.may_read_stdin = held, False
        report = analysis.run(options, sources)
        report = replace(
            report, tables={name: _materialised(r) for name, r in report.tables.items()}
        )
        shown = Presentation(report, options, sources)
        gate = delivery.write(shown)
        if gate.failures:
            raise CheckFailedError(f"Check failed: {'; '.join(gate.failures)}")
        if gate.undecided:
            raise NoAnswerError(f"Check undecided: {' '.join(gate.undecided)}")
        stack.pop_all()  # its pictures and steps may read the table again
    return Result(shown, delivery)
