"""A design as JSON values, and back."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from bayescli.errors import InputError
from bayescli.inputs.formulas.coding import Cells, Levels, bases
from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.expansion import ExpandedFormula
from bayescli.inputs.formulas.parser import parse_variable
from bayescli.inputs.formulas.syntax import MAX_COLUMNS, MAX_LEVELS, Variable
from bayescli.inputs.formulas.working import Extent
from bayescli.phrases import quoted

T = TypeVar("T")


def design_to_json(design: Design) -> dict[str, Any]:
    """Terms, levels, knots and centres: all that prediction needs, and no rows."""
    empty = [
        dict(zip(names, cell, strict=True))
        for names, cells in design.empty_cells.items()
        for cell in cells
    ]
    rare = {"empty_cells": empty, "reads_dates": design.reads_dates}
    return {
        "response": design.model.response.written(),
        "positive": design.positive,
        "intercept": design.has_intercept,
        "terms": [[variable.written() for variable in term] for term in design.model.terms],
        "columns": list(design.column_names),
        "levels": {name: list(levels) for name, levels in design.levels.items()},
        "knots": {variable.written(): list(knots) for variable, knots in design.knots.items()},
        "centres": {b.written(True): [e.centre, e.reach] for b, e in design.extents.items()},
        "for_subsets": design.for_subsets,
    } | {key: value for key, value in rare.items() if value}


def _damaged(key: str) -> InputError:
    return InputError(f"the design's entry {quoted(key)} is missing or wrong")


def _entry(data: object, key: str, kind: type[T], sound: Callable[[T], bool] = lambda _: True) -> T:
    value = data.get(key) if isinstance(data, dict) else None
    if not isinstance(value, kind) or not sound(value):
        raise _damaged(key)
    return value


def _distinct_texts(values: object) -> bool:
    texts = isinstance(values, list) and all(isinstance(value, str) for value in values)
    return texts and isinstance(values, list) and 0 < len(set(values)) == len(values)


def _numbers(data: object, section: str, key: str, count: int) -> list[float]:
    def sound(values: list[Any]) -> bool:
        finite = (type(v) in (int, float) and abs(v) < 1.79e308 for v in values)
        return len(values) == count and all(finite)

    return list(map(float, _entry(_entry(data, section, dict), key, list, sound)))


def _levels(data: object, column: str) -> list[str]:
    levels: list[str] = _entry(_entry(data, "levels", dict), column, list, _distinct_texts)
    if not 1 < len(levels) <= MAX_LEVELS:
        raise _damaged(column)
    return levels


def _knots(data: object, spline: Variable) -> list[float]:
    knots = _numbers(data, "knots", spline.written(), spline.size - 1)
    if knots != sorted(knots) or knots[0] == knots[-1]:
        raise _damaged(spline.written())
    return knots


def _empty_cells(data: object, levels: Levels) -> Cells:
    def sound(cell: object) -> bool:
        pairs = cell.items() if isinstance(cell, dict) else ()
        return bool(pairs) and all(label in levels.get(name, ()) for name, label in pairs)

    cells: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    if isinstance(data, dict) and "empty_cells" in data:
        for cell in _entry(data, "empty_cells", list, lambda found: all(map(sound, found))):
            cells.setdefault(tuple(cell), []).append(tuple(cell.values()))
    if any(len(set(cells[key])) >= math.prod(len(levels[n]) for n in key) for key in cells):
        raise _damaged("empty_cells")
    return cells


def _model(data: object) -> ExpandedFormula:
    typed = _entry(data, "terms", list, lambda terms: all(map(_distinct_texts, terms)))
    terms = tuple(tuple(map(parse_variable, term)) for term in typed[: MAX_COLUMNS + 1])
    response = parse_variable(_entry(data, "response", str))
    model = ExpandedFormula(response, terms, _entry(data, "intercept", bool))
    if any(variable.kind == "text" for variable in model.variables):
        raise _damaged("terms")
    return model


def design_from_json(data: object) -> Design:
    """What `design_to_json` wrote. Anything else raises an InputError that says what is wrong."""
    model = _model(data)
    has_positive = isinstance(data, dict) and data.get("positive") is not None
    levels = {name: _levels(data, name) for name in model.columns(labels=True)}
    design = Design(
        model,
        levels,
        {v: _knots(data, v) for v in model.variables if v.kind == "bs"},
        {b: Extent(*_numbers(data, "centres", b.written(True), 2)) for b in bases(model)},
        _entry(data, "positive", str) if has_positive else None,
        _entry(data, "for_subsets", bool),
        empty_cells=_empty_cells(data, levels),
        reads_dates=isinstance(data, dict) and data.get("reads_dates") is True,
    )
    _entry(data, "columns", list, lambda names: names == [*design.column_names])
    return design
