"""A design as JSON values, and back."""

import math
from typing import Any

from bayescli.inputs.formulas.coding import Cells, Levels, bases
from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.expansion import ExpandedFormula
from bayescli.inputs.formulas.parser import parse_variable
from bayescli.inputs.formulas.syntax import MAX_COLUMNS, MAX_LEVELS, Variable
from bayescli.inputs.formulas.working import Extent
from bayescli.inputs.saved_models.fields import are_texts, array, entry, wrong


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


def _knots(data: object, spline: Variable) -> list[float]:
    knots: list[float] = array(data, spline.written(), spline.size - 1).tolist()
    if knots != sorted(knots) or knots[0] == knots[-1]:
        raise wrong(spline.written())
    return knots


def _empty_cells(data: dict[str, Any], levels: Levels) -> Cells:
    cells: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for cell in entry({"empty_cells": []} | data, "empty_cells", list):
        pairs = cell.items() if isinstance(cell, dict) else ()
        if not (pairs and all(label in levels.get(name, ()) for name, label in pairs)):
            raise wrong("empty_cells")
        cells.setdefault(tuple(cell), []).append(tuple(cell.values()))
    if any(len(set(cells[key])) >= math.prod(len(levels[n]) for n in key) for key in cells):
        raise wrong("empty_cells")
    return cells


def design_from_json(data: Any) -> Design:
    """What `design_to_json` wrote. Anything else raises an InputError that says what is wrong."""
    typed = entry(data, "terms", list, lambda terms: all(are_texts(term, 1) for term in terms))
    terms = tuple(tuple(map(parse_variable, term)) for term in typed[: MAX_COLUMNS + 1])
    response = parse_variable(entry(data, "response", str))
    model = ExpandedFormula(response, terms, entry(data, "intercept", bool))
    if any(variable.kind == "text" for variable in model.variables):
        raise wrong("terms")
    levels: Levels = {
        name: entry(
            data.get("levels"), name, list, lambda v: are_texts(v, 2) and len(v) <= MAX_LEVELS
        )
        for name in model.columns(labels=True)
    }
    design = Design(
        model,
        levels,
        {v: _knots(data.get("knots"), v) for v in model.variables if v.kind == "bs"},
        {b: Extent(*array(data.get("centres"), b.written(True), 2).tolist()) for b in bases(model)},
        None if data.get("positive") is None else entry(data, "positive", str),
        entry(data, "for_subsets", bool),
        empty_cells=_empty_cells(data, levels),
        reads_dates=data.get("reads_dates") is True,
    )
    entry(data, "columns", list, lambda names: names == [*design.column_names])
    return design
