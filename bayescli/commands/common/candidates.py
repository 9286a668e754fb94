"""Models that are to be compared: one response, and the same rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayescli.commands.common.dispersion import with_dispersion_key
from bayescli.commands.common.doubts import Refit
from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.models.doubts import CheckedModel, doubts_of
from bayescli.core._dispersion import Dispersion
from bayescli.core.models.engines import laplace
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.priors import IndependentPrior
from bayescli.core.selection.collinearity import Collinearity
from bayescli.core.selection.likelihood import best_dispersion, linear_maximum, maximum_likelihood
from bayescli.errors import UsageError
from bayescli.inputs.formulas import Design, Formula
from bayescli.inputs.formulas.building import Response, build_frames
from bayescli.inputs.formulas.reduced import RegressionRows
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.source import add_note
from bayescli.options.selection import Candidates
from bayescli.phrases import listed, quoted
from bayescli.report import Doubt, Report

_MOST_NAMED = 6
Judgement = tuple[list[Doubt], Dispersion | None]


@dataclass(frozen=True)
class Candidate(RegressionRows):
    """A named model."""

    name: str
    formula: Formula

    @property
    def family(self) -> str:
        """The family's name."""
        return self.frame.family.name

    @property
    def n(self) -> int:
        """The number of observations in use."""
        return self.summary.n if self.family == "gaussian" else self.model.n

    @cached_property
    def dependence(self) -> Collinearity:
        """Which columns repeat others."""
        return Collinearity.of(self.summary)

    @property
    def maximum(self) -> tuple[float, int]:
        """The greatest log-likelihood, and the number of coefficients that repeat no others."""
        if self.family == "gaussian":
            return linear_maximum(self.summary, self.dependence)
        best = maximum_likelihood(self.model)
        return best.loglik, len(best.names)

    @property
    def judgement(self) -> Judgement:
        """What the checks find in this model, with the dispersion of any counts."""
        point = dispersion = None
        if self.n and self.family != "gaussian":
            point = laplace.fit(IndependentPrior().on(self.model)).sample.middle
            dispersion = None if self.design.positive else best_dispersion(self.model)
        refit = Refit.plain(self.formula.text, self.family)
        return doubts_of(CheckedModel(self.frame, self.table, refit, point, dispersion)), dispersion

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


def maximal_models(models: Sequence[Candidate]) -> list[str]:
    """The names of the models whose columns are not among those of a larger one."""
    columns = {model.name: set(model.design.column_names) for model in models}
    return [
        name
        for name, names in columns.items()
        if not any(names < other for other in columns.values())
    ]


def with_fewest_doubts(report: Report, judged: Iterable[Judgement]) -> Report:
    """Judge the rows by the maximal model that fits best: any other may just lack a term."""
    doubts, dispersion = min(
        judged, key=lambda each: (len(each[0]), np.nan_to_num(each[1].ratio) if each[1] else 0)
    )
    return with_dispersion_key(replace(report, doubts=doubts), dispersion)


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


def require_one_response(designs: Sequence[Design]) -> None:
    """Likelihoods of different data cannot be compared."""
    first, *others = (design.model.response for design in designs)
    for other in (response for response in others if response.expression != first.expression):
        same = set(other.expression.columns) == set(first.expression.columns)
        logs = ". To try a log scale, use `bayescli loo` with --family gaussian --family lognormal"
        raise UsageError(
            f"{quoted(first.name)} and {quoted(other.name)} are different responses, whose "
            f"densities cannot be compared. Give every formula the same response{logs * same}."
        )


def _note_duplicates(names: Sequence[str], designs: Sequence[Design], table: Table) -> None:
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
    require_one_response(designs)
    _note_duplicates(list(formulas), designs, table)
    pairs = zip(formulas.items(), frames, strict=True)
    return [Candidate(frame, table, name, formula) for (name, formula), frame in pairs]
