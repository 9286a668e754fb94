"""A regression as a file: its terms, and its posterior as draws or as a mixture in closed form."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Family
from bayescli.core.models.families.zeros import ZEROS, WithZeros, can_have_zeros
from bayescli.core.models.mixture import MIXTURE_FAMILIES, CoefficientMixture, Components
from bayescli.core.models.sample import Inputs, PredictorDraws, Sample, TermDraws
from bayescli.core.models.terms.base import Covariates
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.design import first_faults
from bayescli.inputs.formulas.frame import Frame, RightSide, each_once
from bayescli.inputs.formulas.parser import parse_call, parse_variable
from bayescli.inputs.formulas.readers import EACH_ROW, CallReader, Factor
from bayescli.inputs.saved_models.designs import design_from_json, design_to_json
from bayescli.inputs.saved_models.fields import (
    array,
    entry,
    file_text,
    packed,
    texts,
    unpacked,
    wrong,
)
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.two_valued import MOST_SPELLINGS, POSITIVE_FOR, outcome

REGRESSION, REGRESSION_VERSION = "regression", 3
_MOST_DRAWS, _LEAST_DRAWS, _MOST_CELLS = 4000, 200, 4 * 10**6
_SINGLE = "<f4"


@dataclass(frozen=True)
class SavedRegression:
    """`ranges` are those of the training rows. `classes` are the response's labels, if it has any.

    A mixture of several models has the columns of its `other_designs` after the frame's. A normal
    approximation is `checked` if it was compared with the posterior before it was saved.
    """

    frame: Frame
    predictive: Sample | CoefficientMixture
    ranges: Mapping[str, Array]
    classes: Sequence[str] = ()
    other_designs: Sequence[Design] = ()
    checked: bool = True

    @property
    def exposure(self) -> str | None:
        """The column that multiplies a count's mean, if any."""
        return self.frame.size if self.frame.family.takes == "exposure" else None

    @property
    def number_columns(self) -> list[str]:
        """The columns that the linear predictors read as numbers."""
        return each_once(self.frame.number_columns, *(d.number_columns for d in self.other_designs))

    @property
    def label_columns(self) -> list[str]:
        """Those that they read as labels."""
        return each_once(self.frame.label_columns, *(d.label_columns for d in self.other_designs))

    def inputs_for(self, batch: Batch) -> tuple[Inputs, dict[str, Mask]]:
        """New rows, and those that each fault rules out."""
        inputs, faults = self.frame.inputs_for(batch)
        found = [faults]
        for matrix, faults in (design.matrix_for(batch) for design in self.other_designs):
            inputs = replace(inputs, fixed=np.hstack([inputs.fixed, matrix]))
            found.append(faults)
        terms = self.predictive.terms if isinstance(self.predictive, Sample) else ()
        covariates = (read for side in inputs.each for read in side.terms)
        for reader, term, read in zip(self.frame.all_readers, terms, covariates, strict=True):
            if term.roots is None:
                found.append({f"a level that {reader.name} has not seen": read.codes < 0})
            beyond = term.basis.outside(read)
            found.append({f"a value too far outside the data for {reader.name}": beyond})
        return inputs, first_faults(found, batch.size)

    def text(self) -> str:
        """The whole file. The more groups there are, the fewer draws it holds."""
        frame, source = self.frame, self.predictive
        entries: dict[str, Any] = {"family": frame.family.name, "size": frame.size}
        entries |= {"classes": self.classes, "ranges": self.ranges}
        if isinstance(source, Sample):
            saved = (term for term in source.terms if term.basis.for_new_rows() is None)
            cells = 1 + sum(term.effects[0].size for term in saved)
            source = source.thinned(min(max(_MOST_CELLS // cells, _LEAST_DRAWS), _MOST_DRAWS))
            entries |= {"draws": len(source), "constants": packed(source.constants)}
            entries["formulas"] = list(map(_side_entries, frame.sides, source.predictors))
        else:
            entries["formulas"] = [_side_entries(frame)]
            entries["mixture"] = {
                "designs": [design_to_json(design) for design in self.other_designs],
                "checked": self.checked,
                "df": float(source.df) if np.isfinite(source.df) else None,
                "noise": source.noise,
                "noise_slopes": source.noise_slopes,
                "centre": source.centre,
                "parts": list(map(asdict, source.parts)),
            }
        return file_text(REGRESSION, entries, REGRESSION_VERSION)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "SavedRegression":
        """The inverse of `text`, once parsed. A fault raises an InputError that names it."""
        formulas, classes = entry(data, "formulas", list), texts(data, "classes")
        first, *further = [_side(each) for each in formulas or [None]]
        size = (
            None
            if data.get("size") is None
            else Expression("column", word=entry(data, "size", str))
        )
        family = _family(data, size is not None, classes, [side.parameter for side in further])
        frame = Frame(**vars(first), family=family, further=tuple(further), size_expression=size)
        if "mixture" in data:
            mixture = entry(data, "mixture", dict)
            others = [design_from_json(design) for design in entry(mixture, "designs", list)]
            source = _mixture(mixture, frame, others)
            model = cls(frame, source, {}, classes, others, mixture.get("checked") is True)
        else:
            model = cls(frame, _sample(data, frame), {}, classes)
        ranges = {name: array(data.get("ranges"), name, 2) for name in model.number_columns}
        return replace(model, ranges=ranges)


def _call_entries(reader: CallReader, term: TermDraws) -> dict[str, Any]:
    """A term whose fitted effects no new row meets needs neither those nor its groups."""
    call, levels, effects, basis = reader.call, reader.levels, term.effects, term.basis
    if other := basis.for_new_rows():
        call, levels, effects, basis = replace(call, by=()), [], 0 * effects[:, :, :1], other
    roots = {} if term.roots is None else {"roots": packed(term.roots)}
    entries = {"term": call.written(quoting=True), "levels": levels, "basis": asdict(basis)}
    return entries | {"effects": packed(effects)} | roots


def _side_entries(side: RightSide, draws: PredictorDraws | None = None) -> dict[str, Any]:
    terms = () if draws is None else draws.terms
    groups = [
        {"by": factor.by, "designs": [design_to_json(design) for design in factor.designs]}
        | {"levels": factor.levels, "roots": packed(term.roots)}
        | {"effects": packed(term.effects, _SINGLE)}
        for factor, term in zip(side.factors, terms, strict=False)
    ]
    entries = {
        "parameter": side.parameter,
        "design": design_to_json(side.design),
        "offsets": [offset.written(True) for offset in side.offsets],
        "groups": groups,
        "calls": list(map(_call_entries, side.calls, terms[len(groups) :])),
    }
    if draws is None:
        return entries
    return entries | {"centre": draws.centre, "coefficients": packed(draws.coefficients)}


def _levels(data: object, by: Sequence[str]) -> list[tuple[str, ...]]:
    levels = entry(data, "levels", list)
    sound = (isinstance(each, list) and [*map(type, each)] == [str] * len(by) for each in levels)
    if bool(levels) != bool(by) or not all(sound):
        raise wrong("levels")
    return list(map(tuple, levels))


def _factor(data: object) -> Factor:
    designs, by = (
        tuple(map(design_from_json, entry(data, "designs", list, bool))),
        texts(data, "by"),
    )
    correlated = (True,) * len(designs)
    return Factor(
        by=tuple(by), designs=designs, correlated=correlated, levels=_levels(data, by or [EACH_ROW])
    )


def _call(data: object) -> CallReader:
    call = parse_call(entry(data, "term", str))
    return CallReader(by=call.by, call=call, levels=_levels(data, call.by))


def _side(data: Any) -> RightSide:
    offsets = (parse_variable(f"I({text})").expression for text in entry(data, "offsets", list))
    return RightSide(
        design=design_from_json(data.get("design")),
        factors=tuple(map(_factor, entry(data, "groups", list))),
        calls=tuple(map(_call, entry(data, "calls", list))),
        offsets=tuple(offsets),
        parameter=entry(data, "parameter", str) if "parameter" in data else "",
    )


def _family(data: object, sized: bool, classes: list[str], modelled: list[str]) -> Family:
    family = FAMILIES[entry(data, "family", str, FAMILIES.__contains__)]
    if (family.labelled and len(classes) < 2) or (family.takes == "trials" and len(classes) != 2):
        raise wrong("classes")
    family = family.given_size() if sized else family
    if ZEROS in modelled and can_have_zeros(family):
        family = WithZeros(base=family)
    family = replace(family, labels=tuple(classes)) if family.labelled else family
    if modelled != [
        each.name for each in family.auxiliaries if each.link and each.name in modelled
    ]:
        raise wrong("parameter")
    return family


def _components(part: object, width: int) -> Components:
    weights, columns = array(part, "weights", -1), array(part, "columns", -1)
    if not np.isin(columns, np.arange(width)).all():
        raise wrong("columns")
    means, scales = array(part, "means", -1, -1), array(part, "scales", -1, -1)
    # JSON has no way to give the width of a matrix without rows.
    axes = array(part, "axes", -1, -1) if len(columns) else np.zeros((0, scales.shape[1]))
    return Components(weights, means, axes, scales, columns.astype(np.intp))


def _mixture(data: dict[str, Any], frame: Frame, others: Sequence[Design]) -> CoefficientMixture:
    if frame.family.name not in MIXTURE_FAMILIES or frame.further or frame.readers:
        raise wrong("mixture")
    centre = array(data, "centre", sum(len(d.column_names) for d in (frame.design, *others)))
    parts = [_components(part, len(centre)) for part in entry(data, "parts", list)]
    if not frame.family.auxiliaries:
        return CoefficientMixture(frame.family, parts, centre)
    df = np.inf if data.get("df", 0) is None else float(array(data, "df"))
    slopes = None if data.get("noise_slopes") is None else array(data, "noise_slopes", len(centre))
    return CoefficientMixture(frame.family, parts, centre, array(data, "noise", -1), df, slopes)


def _group_draws(data: object, factor: Factor, count: int) -> TermDraws:
    width = len(factor.column_names)
    effects = unpacked(data, "effects", count, width, len(factor.levels), kind=_SINGLE)
    return TermDraws(effects, unpacked(data, "roots", count, width, width))


def _call_draws(data: dict[str, Any], reader: CallReader, count: int) -> TermDraws:
    one_row = Covariates(np.zeros(1, np.intp), np.zeros((len(reader.numbers) or 1, 1)))
    try:
        basis = reader.kind.basis_type(**entry(data, "basis", dict))
        width = len(basis.expanded(one_row).columns)
    except (TypeError, ValueError, OverflowError) as error:
        raise wrong("basis") from error
    roots = unpacked(data, "roots", count, width, width) if "roots" in data else None
    return TermDraws(unpacked(data, "effects", count, width, len(reader.levels) or 1), roots, basis)


def _sample(data: dict[str, Any], frame: Frame) -> Sample:
    count = entry(data, "draws", int, lambda count: count > 1)
    names, predictors = [auxiliary.name for auxiliary in frame.family.auxiliaries], []
    for side, entries in zip(frame.sides, data["formulas"], strict=True):
        terms = [_group_draws(*p, count) for p in zip(entries["groups"], side.factors, strict=True)]
        terms += [_call_draws(*p, count) for p in zip(entries["calls"], side.calls, strict=True)]
        width = len(side.design.column_names)
        coefficients = unpacked(entries, "coefficients", count, width)
        place = 0 if side is frame else names.index(side.parameter) + 1
        predictors.append(
            PredictorDraws(coefficients, array(entries, "centre", width), terms, place)
        )
    constants = unpacked(data, "constants", count, len(names) - len(frame.further))
    return Sample(frame.family, predictors, constants)


def _ranges(names: Sequence[str], design: Design, table: Table) -> dict[str, Array]:
    if not names:
        return {}
    batches = table.batches(
        numbers=names, complete=design.complete, dates=design.reads_dates, weighted=True
    )
    ends = np.array([[(b.numbers[n].min(), b.numbers[n].max()) for n in names] for b in batches])
    return {n: np.array([ends[:, i].min(), ends[:, i].max()]) for i, n in enumerate(names)}


def two_classes(table: Table, column: str, positive: str) -> list[str]:
    """A column's negative label and its positive one. One that never occurred is made up."""
    labels = [*table.levels(column, most=MOST_SPELLINGS)]
    labels += [negative for negative, label in POSITIVE_FOR.items() if label == outcome(positive)]
    others = (label for label in labels if outcome(label) != outcome(positive))
    return [next(others, f"not {positive}"), positive]


def model_text(
    frame: Frame,
    predictive: Sample | CoefficientMixture,
    table: Table,
    other_designs: Sequence[Design] = (),
) -> str:
    """The file for `--save`, for which the training rows are read once more.

    A mixture of several models has the columns of its `other_designs` after the frame's.
    """
    design, classes = frame.design, ["0", "1"] if frame.family.takes == "trials" else frame.ranks
    if design.positive is not None and (column := design.model.response.column):
        classes = two_classes(table, column, design.positive)
    model = SavedRegression(frame, predictive, {}, classes, other_designs)
    return replace(model, ranges=_ranges(model.number_columns, design, table)).text()
