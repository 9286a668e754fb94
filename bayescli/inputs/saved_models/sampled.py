"""Version 2: any model as draws, with its groups, curves and offsets."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.sample import GroupDraws, Inputs, Sample
from bayescli.core.models.spectrum import FINEST_RESOLUTION, REACH, Spectrum
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.design import first_faults
from bayescli.inputs.formulas.frame import Factor, Frame
from bayescli.inputs.formulas.parser import parse_variable
from bayescli.inputs.saved_models.fields import array, entry, file_text, texts, wrong
from bayescli.inputs.tables import Batch

SAMPLED, SAMPLED_VERSION = "sampled", 2
_MOST_DRAWS, _LEAST_DRAWS, _MOST_CELLS = 4000, 200, 4 * 10**6
_DOUBLE, _SINGLE = "<f8", "<f4"


def _packed(values: Array | Any, kind: str = _DOUBLE) -> str:
    """Draws are most of a file, and as text would be three times the size and slow to read."""
    return base64.b64encode(np.ascontiguousarray(values, kind).tobytes()).decode()


def _unpacked(data: object, key: str, *shape: int, kind: str = _DOUBLE) -> Any:
    text = entry(data, key, str)
    try:
        values = np.frombuffer(base64.b64decode(text, validate=True), kind).reshape(shape)
    except ValueError as error:
        raise wrong(key) from error
    if not np.isfinite(values).all():
        raise wrong(key)
    return values


def _expression(text: object) -> Expression:
    return parse_variable(f"I({text})").expression


def _factor(data: object) -> Factor:
    designs = tuple(map(Design.from_json, entry(data, "designs", list)))
    by, labels = texts(data, "by"), entry(data, "levels", list)
    sound = all(
        isinstance(level, list) and [*map(type, level)] == [str] * len(by) for level in labels
    )
    if not (by and designs and labels and sound):
        raise wrong("levels")
    return Factor(tuple(by), designs, (True,) * len(designs), list(map(tuple, labels)))


def _spectrum(data: object) -> Spectrum:
    spectrum = Spectrum(*(float(array(data, key)) for key in ("low", "high", "resolution")))
    if not (spectrum.low < spectrum.high and 1 <= spectrum.resolution <= FINEST_RESOLUTION):
        raise wrong("curves")
    return spectrum


@dataclass(frozen=True)
class SavedSample:
    """`ranges` are those of the training rows. `classes` are the labels of a class or a rank."""

    frame: Frame
    predictor: Sample
    ranges: Mapping[str, Array]
    classes: Sequence[str] = ()

    @property
    def designs(self) -> list[Design]:
        """The fixed design first."""
        return self.frame.designs

    @property
    def exposure(self) -> str | None:
        """The column that multiplies a count's mean, if any."""
        return self.frame.size if self.frame.family.takes == "exposure" else None

    @property
    def number_columns(self) -> list[str]:
        """The columns that prediction reads as numbers."""
        return list(dict.fromkeys([*self.frame.number_columns, *filter(None, [self.exposure])]))

    @property
    def label_columns(self) -> list[str]:
        """The columns that prediction reads as labels."""
        return self.frame.label_columns

    def inputs_for(self, batch: Batch) -> tuple[Inputs, dict[str, Mask]]:
        """New rows, and those that each fault rules out."""
        inputs, faults = self.frame.inputs_for(batch)
        curves = zip(self.frame.curve_names, self.predictor.curves, inputs.curves, strict=True)
        beyond = {
            f"a value too far outside the data for {name}": abs(x - s.low / 2 - s.high / 2)
            > (0.5 + REACH) * s.range
            for name, (s, _), x in curves
        }
        return inputs, first_faults([faults, beyond], batch.size)

    def text(self) -> str:
        """The whole file. The more groups there are, the fewer draws it holds."""
        frame, cells = self.frame, 1 + sum(group.effects[0].size for group in self.predictor.groups)
        sample = self.predictor.thinned(min(max(_MOST_CELLS // cells, _LEAST_DRAWS), _MOST_DRAWS))
        groups = [
            {"by": factor.by, "designs": [design.to_json() for design in factor.designs]}
            | {"levels": factor.levels, "roots": _packed(group.roots)}
            | {"effects": _packed(group.effects, _SINGLE)}
            for factor, group in zip(frame.factors, sample.groups, strict=True)
        ]
        curves = [
            {"of": x.written(True), **asdict(spectrum), "weights": _packed(weights)}
            for x, (spectrum, weights) in zip(frame.curves, sample.curves, strict=True)
        ]
        entries = {
            "family": frame.family.name,
            "design": frame.design.to_json(),
            "offsets": [offset.written(True) for offset in frame.offsets],
            "size": frame.size,
            "classes": self.classes,
            "ranges": self.ranges,
            "centre": sample.centre,
            "draws": len(sample),
            "coefficients": _packed(sample.coefficients),
            "further": _packed(sample.further),
        }
        return file_text(SAMPLED, entries | {"groups": groups, "curves": curves}, SAMPLED_VERSION)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "SavedSample":
        """The inverse of `text`, once parsed. A fault raises an InputError that names it."""
        family, count = FAMILIES.get(entry(data, "family", str)), entry(data, "draws", int)
        if family is None or count < 2:
            raise wrong("family" if family is None else "draws")
        design, classes = Design.from_json(data.get("design")), texts(data, "classes")
        if family.kind in ("class", "rank") and len(classes[:3]) not in (
            2,
            2 + (family.kind == "rank"),
        ):
            raise wrong("classes")
        groups, curves = entry(data, "groups", list), entry(data, "curves", list)
        frame = Frame(
            design,
            family,
            tuple(map(_factor, groups)),
            tuple(_expression(entry(curve, "of", str)) for curve in curves),
            tuple(map(_expression, entry(data, "offsets", list))),
            None if data.get("size") is None else entry(data, "size", str),
            ranks=tuple(classes) if family.kind == "rank" else (),
        )
        two_rows = family(floats([1, 2]), None if frame.size is None else np.ones(2), frame.ranks)
        width, further = len(design.column_names), len(two_rows.parameters().names)
        sample = Sample(
            family,
            _unpacked(data, "coefficients", count, width),
            array(data, "centre", width),
            _unpacked(data, "further", count, further),
            [_group_draws(*pair, count) for pair in zip(groups, frame.factors, strict=True)],
            [
                (spectrum, _unpacked(curve, "weights", count, spectrum.size))
                for curve, spectrum in zip(curves, map(_spectrum, curves), strict=True)
            ],
        )
        ranges = {name: array(data.get("ranges"), name, 2) for name in frame.number_columns}
        return cls(frame, sample, ranges, classes)


def _group_draws(data: object, factor: Factor, count: int) -> GroupDraws:
    width = len(factor.column_names)
    effects = _unpacked(data, "effects", count, width, len(factor.levels), kind=_SINGLE)
    return GroupDraws(effects, _unpacked(data, "roots", count, width, width))
