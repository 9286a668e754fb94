"""Models that are to be compared: one response, and the same rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayescli.commands.common.dispersion import with_dispersion_note
from bayescli.commands.common.doubts import Refit
from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.glm_data import glm_data
from bayescli.commands.common.linear_data import summarise
from bayescli.commands.common.models.doubts import Inspected, doubts_of
from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Indices
from bayescli.core.glm import GlmData, LaplaceFit, fit_laplace
from bayescli.core.linear import LeastSquares, Summary, least_squares
from bayescli.core.models.families import FAMILIES
from bayescli.core.selection import Dependence
from bayescli.core.selection.linear import part_of
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs.formulas import Design, Formula
from bayescli.inputs.formulas.building import Response, build_frames
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.source import add_note
from bayescli.options.selection import Candidates
from bayescli.phrases import listed, quoted
from bayescli.report import Doubt, Report

_MOST_NAMED = 6
Judgement = tuple[list[Doubt], Dispersion | None]


@dataclass(frozen=True)
class Candidate:
    """A named model, whose rows are read when they are first needed."""

    name: str
    formula: Formula
    frame: Frame
    table: Table

    @property
    def design(self) -> Design:
        """Of the fixed terms."""
        return self.frame.design

    @property
    def family(self) -> str:
        """The family's name."""
        return self.frame.family.name

    @cached_property
    def summary(self) -> Summary:
        """The rows as a linear model needs them."""
        return summarise(self.frame, self.table)

    @cached_property
    def glm(self) -> GlmData:
        """The rows as the other families need them."""
        return glm_data(self.frame, self.table)

    @property
    def n(self) -> int:
        """The number of rows in use."""
        return self.summary.n if self.family == "gaussian" else self.glm.n

    @cached_property
    def dependence(self) -> Dependence:
        """Which columns repeat others."""
        return Dependence.of(self.summary)

    @property
    def independent(self) -> Indices:
        """The columns that those before them do not explain."""
        repeats = [group[-1] + self.design.has_intercept for group in self.dependence.groups]
        return np.delete(np.arange(len(self.design.column_names)), repeats)

    @property
    def least_squares(self) -> LeastSquares:
        """The fit of the independent columns."""
        return least_squares(part_of(self.summary, self.independent))

    @cached_property
    def best_fit(self) -> LaplaceFit:
        """By maximum likelihood, without columns that repeat others. Not for gaussian rows."""
        try:
            return fit_laplace(self.glm, None)
        except NoAnswerError:
            columns = self.independent
            if not 0 < len(columns) < len(self.glm.names):
                raise
            return fit_laplace(self.glm.subset(columns.tolist()), None)

    @property
    def dispersion(self) -> Dispersion | None:
        """Of counts, or of successes out of trials, about the best fit. Other rows have none."""
        if self.frame.family.takes != "exposure" and self.frame.size is None:
            return None
        from bayescli.core.models.engines.laplace import dispersion_of

        try:
            return dispersion_of(self.best_fit)
        except NoAnswerError:  # as for a level without events, where a weak prior gives a mode
            return replace(dispersion_of(fit_laplace(self.glm)), parameters=len(self.independent))

    @property
    def judgement(self) -> Judgement:
        """What the checks find in this model, with its dispersion."""
        point = None
        if self.n and self.family != "gaussian":
            from bayescli.core.models.engines.laplace import LaplacePosterior

            point = LaplacePosterior(self.glm.names, fit_laplace(self.glm)).sample.middle
        refit, dispersion = Refit.plain(self.formula.text, self.family), self.dispersion
        return doubts_of(Inspected(self.frame, self.table, refit, point, dispersion)), dispersion

    def collinear(self, groups: Sequence[Sequence[int]]) -> str:
        """`'b' is a combination of 'a'`, for some groups of `dependence`."""
        names = [quoted(name) for name in self.design.column_names[self.design.has_intercept :]]
        clauses = [
            f"{names[last]} is a combination of {listed((names[i] for i in rest), most=6)}"
            if rest
            else f"{names[last]} is constant"
            for *rest, last in groups[:_MOST_NAMED]
        ]
        if more := len(groups) - len(clauses):
            clauses.append(f"and {more:,} more")
        return "; ".join(clauses)

    def asked(self) -> dict[str, Any]:
        """The inputs that describe the response."""
        takes, size = str(self.frame.family.takes), self.frame.size
        return {"family": self.family} | ({takes: size} if size else {})

    def positive(self) -> dict[str, str]:
        """The value `positive`, for a two-valued response."""
        return {} if self.design.positive is None else {"positive": self.design.positive}


def fullest(models: Sequence[Candidate]) -> list[str]:
    """The names of the models whose columns are not among those of a larger one."""
    columns = {model.name: set(model.design.column_names) for model in models}
    return [name for name, own in columns.items() if not any(own < c for c in columns.values())]


def with_fewest_doubts(report: Report, judged: Iterable[Judgement]) -> Report:
    """Judge the rows by the `fullest` model that fits best: any other may just lack a term."""
    doubts, dispersion = min(
        judged, key=lambda each: (len(each[0]), np.nan_to_num(each[1].ratio) if each[1] else 0)
    )
    return with_dispersion_note(replace(report, doubts=doubts), dispersion)


def typed_formulas(options: Candidates) -> dict[str, Formula]:
    """Each formula under its own text."""
    for place, (text, uses) in enumerate(Counter(options.formulas).items()):
        if uses > 1:
            raise UsageError(f"The formula {quoted(text)} is given twice. Give each model once.")
        if place and "~" not in text:
            raise UsageError(
                f"{quoted(text)} is not a formula. Write each in quotes, like 'y ~ a + b', and "
                "give one FILE last."
            )
    return dict(zip(options.formulas, parsed_formulas(options, options.formulas), strict=True))


def _require_one_response(names: Sequence[str], designs: Sequence[Design]) -> None:
    first = designs[0].model.response
    for name, design in zip(names, designs, strict=True):
        if design.model.response.expression != first.expression:
            raise UsageError(
                f"{quoted(names[0])} and {quoted(name)} cannot be compared: one likelihood is of "
                f"{first.name} and the other of {design.response_name}, which are different data. "
                "Give every formula the same response."
            )


def _note_twins(names: Sequence[str], designs: Sequence[Design], table: Table) -> None:
    alike: dict[object, list[str]] = {}
    for name, design in zip(names, designs, strict=True):
        terms = frozenset(map(frozenset, design.model.terms))
        alike.setdefault((terms, design.has_intercept), []).append(quoted(name))
    for twins in alike.values():
        if twins[1:]:
            add_note(table.notes, f"{listed(twins)} are one model, whose probability they share.")


def candidates(
    formulas: dict[str, Formula],
    options: Candidates,
    table: Table,
    for_subsets: bool = False,
    fill_empty_cells: bool = False,
) -> list[Candidate]:
    """A candidate for each named formula."""
    options.refuse_other_families()
    size = options.trials or options.exposure
    response = Response(FAMILIES[options.family], size, options.positive)
    frames = build_frames(
        [(formula, response) for formula in formulas.values()],
        table,
        for_subsets=for_subsets,
        fill_empty_cells=fill_empty_cells,
    )
    designs = [frame.design for frame in frames]
    _require_one_response(list(formulas), designs)
    _note_twins(list(formulas), designs, table)
    pairs = zip(formulas.items(), frames, strict=True)
    return [Candidate(name, formula, frame, table) for (name, formula), frame in pairs]
