"""`bayescli loo`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, islice
from typing import Any

import numpy as np

from bayescli.commands.common.candidates import Candidate, require_one_response
from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.models.checking import checked
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.regression import (
    COMPANIONS,
    fills_empty_cells,
    fit_regression,
    is_linear,
    response_of,
)
from bayescli.core.arrays import Array, Indices
from bayescli.core.models.cross_validation import CLEAR, ElpdRanking, LeaveOneOut
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.models.sample import Inputs
from bayescli.errors import BayesError, InputError, NoAnswerError, UsageError
from bayescli.figures import Forest
from bayescli.inputs.formulas import Formula
from bayescli.inputs.formulas.building import build_frames
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.batch import joined
from bayescli.options.base import flag
from bayescli.options.loo import Loo
from bayescli.options.models import LinearPriors
from bayescli.options.regress import FAMILY_NAMES
from bayescli.phrases import counted, listed, number, quoted
from bayescli.report import Cell, Doubt, PriorCase, Report, Robustness, Rows

_GENERAL_PRIORS = ("flat", "weak")
_OTHER_PRIORS = 2
_SLIGHT = 4.0  # a difference below which its standard error is itself unreliable
_LABELS = {"n": "rows used by every model", "best": "by its leave-one-out score"}


def _without(options: Loo, name: str, item: object = None) -> Loo:
    """As if an option had not been typed, or one `item` of a repeatable one."""
    rest = () if item is None else tuple(each for each in getattr(options, name) if each != item)
    typed = {key: texts for key, texts in options.typed.items() if rest or key != name}
    changes: dict[str, Any] = {name: rest or options.specs()[name][1], "typed": typed}
    return replace(options, **changes)


class _Routing:
    """Takes options away from the models that they do not suit."""

    def __init__(self, names: Sequence[str], options: Loo) -> None:
        self._names, self.options = names, [options] * len(names)
        self.notes: list[str] = []

    def share(
        self, name: str, suited: Sequence[bool], item: object = None, typed: str = ""
    ) -> None:
        """An option that suits none stays with all, so that the first refuses it."""
        given = any(name in each.given for each in self.options)
        if not given or all(suited) or not any(suited):
            return
        takers = listed(compress(self._names, suited), most=4)
        self.notes.append(f"{f'{flag(name)} {typed}'.strip()} applies only to {takers}.")
        pairs = zip(self.options, suited, strict=True)
        self.options = [each if ok else _without(each, name, item) for each, ok in pairs]


def _refuse_incomparable(families: Sequence[str], options: Loo) -> None:
    measured = [name for name in families if not FAMILIES[name].support.discrete]
    if measured and (whole := [name for name in families if name not in measured]):
        raise UsageError(
            f"{measured[0]} gives densities of measurements, and {whole[0]} probabilities of "
            "counts or labels, which cannot be compared. Keep the families of one kind."
        )
    if options.entry and (others := [name for name in families if not FAMILIES[name].has_baseline]):
        raise UsageError(f"{others[0]} cannot take --entry, which only cox does. Leave it out.")
    blind = [name for name in families if FAMILIES[name].takes != "event"]
    if (options.event or options.censored) and 0 < len(blind) < len(families):
        raise UsageError(
            f"{blind[0]} cannot take --event, so it would score censored rows as if they had "
            "ended, and could not be compared with the rest. Leave that family out."
        )


def _listed(options: Loo) -> dict[str, tuple[Formula, str]]:
    """Each name has as much of the formula and the family as tells it from the others."""
    formulas = dict(zip(options.formulas, parsed_formulas(options, options.formulas), strict=True))
    families = list(dict.fromkeys(options.family or FAMILY_NAMES[:1]))

    def name(text: str, family: str) -> str:
        if not families[1:]:
            return quoted(text)
        return f"{quoted(text)} as {family}" if len(formulas) > 1 else family

    return {
        name(text, family): (formula, family)
        for text, formula in formulas.items()
        for family in families
    }


def _share_response(routing: _Routing, names: Sequence[str]) -> None:
    families = [FAMILIES[name] for name in names]
    for name, taken in COMPANIONS.items():
        routing.share(name, [family.takes == taken for family in families])
    routing.share("levels", [family.labelled for family in families])
    routing.share("positive", [family.takes == "trials" for family in families])


def _quantities(frame: Frame, table: Table) -> set[str]:
    """All that a prior can name, without blanks."""
    batch = joined(list(frame.read(table)))
    model = frame.fitted_to(batch, table).weak_model(batch)
    return {name.replace(" ", "") for name in model.names}


def _share_priors(routing: _Routing, frames: Sequence[Frame], options: Loo, table: Table) -> None:
    names = [_quantities(frame, table) for frame in frames if options.named_priors]
    for item in options.named_priors:
        bare = item[0].replace(" ", "")
        routing.share("prior", [bare in each for each in names], item, "=".join(item))
    prior = options.prior_name
    plain = [
        is_linear(frame) and not each.named_priors and prior != "weak"
        for each, frame in zip(routing.options, frames, strict=True)
    ]
    if prior not in _GENERAL_PRIORS:
        routing.share("prior", plain, ("", prior), prior)
    for name in LinearPriors.specs():
        routing.share(name, plain)
    for name in ("draws", "chains"):
        routing.share(name, [prior == "lasso" or not exact for exact in plain])


def _candidates(options: Loo, sources: Sources) -> tuple[list[tuple[Candidate, Loo]], list[str]]:
    """Every formula under every family, on the same rows, each with the options that suit it.

    The notes are on the options that went to only some of them.
    """
    table, models = sources.table(), _listed(options)
    formulas, families = zip(*models.values(), strict=True)
    routing = _Routing(list(models), options)
    _refuse_incomparable(families, options)
    _share_response(routing, families)
    frames = build_frames(
        list(zip(formulas, map(response_of, routing.options, families), strict=True)),
        table,
        dict(options.reference),
        fill_empty_cells=fills_empty_cells(options),
    )
    require_one_response([frame.design for frame in frames])
    _share_priors(routing, frames, options, table)
    named = zip(frames, models, formulas, strict=True)
    found = (Candidate(frame, table, name, formula) for frame, name, formula in named)
    return list(zip(found, routing.options, strict=True)), routing.notes


@dataclass(frozen=True)
class LooScore:
    """A fitted model, the table's numbers for its rows, and how well it predicts each."""

    name: str
    formula: str
    fitted: Fitted
    rows: Indices
    loo: LeaveOneOut

    @property
    def is_defined(self) -> bool:
        """Whether every row has a density."""
        return bool(np.isfinite(self.loo.elpd))

    @property
    def is_exact(self) -> bool:
        """Whether nothing was sampled."""
        return self.fitted.best.chains is None


def _left_out(fitted: Fitted, posterior: RegressionPosterior) -> tuple[LeaveOneOut, Indices]:
    """From one pass, with the rows' numbers."""
    rows = []

    def pieces() -> Iterator[tuple[Inputs, Outcomes]]:
        for inputs, outcomes, batch in fitted.rows():
            rows.append(batch.rows)
            yield inputs, outcomes

    return LeaveOneOut.of(posterior, pieces(), fitted.n), np.concatenate(rows)


def _scored(candidate: Candidate, options: Loo, sources: Sources, several: bool) -> LooScore:
    try:
        fitted = fit_regression(candidate.frame, options, sources)
    except BayesError as error:
        if not several:
            raise
        raise type(error)(f"For {candidate.name}: {error}") from error
    loo, rows = _left_out(fitted, fitted.best)
    if fitted.model is not None:
        from bayescli.commands.common.models.sampled import sampled_posterior

        loo = loo.with_refits(fitted.model, partial(sampled_posterior, options=options))
    return LooScore(candidate.name, candidate.formula.text, fitted, rows, loo)


def _sentence(ranking: ElpdRanking) -> str:
    """The best, and whether its lead is clear."""
    (best, *others), columns = ranking.names, ranking.columns
    if not others:
        loo, error = (number(columns[key][0]) for key in ("loo", "loo_se"))
        return f"The score of {best} is {loo}, with a standard error of {error}."
    gap, error = abs(columns["loo_diff"][1]), columns["loo_diff_se"][1]
    lead = (
        f"The highest score is that of {best}: it leads {others[0]} by {number(gap, 3)}, "
        f"with a standard error of {number(error, 3)}."
    )
    if ranking.rivals == others[:1]:
        return f"{lead} That is too small for its standard error to choose between them."
    if ranking.rivals:
        return (
            f"{lead} Its lead over {listed(ranking.rivals, 'or', 4)} is too small for its "
            "standard error to choose between them."
        )
    small = f" A lead under {_SLIGHT:g} is slight, and its standard error is rough."
    return lead + (small if gap < _SLIGHT else "")


def _rows(model: LooScore, places: Indices) -> str:
    numbers = model.rows[places]
    return f"{'rows' if numbers[1:].size else 'row'} {listed(numbers, most=8)}"


def _undefined(model: LooScore) -> str:
    rows = _rows(model, np.flatnonzero(~np.isfinite(model.loo.densities)))
    return (
        f"The model {model.name} has no score: without {rows}, the rest leave a "
        "coefficient or the noise undetermined. Merge rare levels, or use --prior weak."
    )


def _notes(models: Sequence[LooScore]) -> list[str]:
    notes = [_undefined(model) for model in models if not model.is_defined]
    for model in models:
        if model.is_defined and len(model.loo.doubtful):
            notes.append(
                f"The score of {model.name} is probably too high: its fit leans too heavily on "
                f"{_rows(model, model.loo.doubtful)} for reweighting, and only a few rows are "
                "refitted."
            )
        notes += [f"For {model.name}: {note}" for note in model.fitted.notes]
    return notes


def _one_row_notes(ranking: ElpdRanking, best: LooScore) -> list[str]:
    """A note if one row makes most of a large lead."""
    if not ranking.names[1:]:
        return []
    gaps = ranking.densities[0] - ranking.densities[1]
    if not gaps.max() > gaps @ ranking.counts / 2 > _SLIGHT / 2:
        return []
    return [
        f"Row {best.rows[gaps.argmax()]} alone gives {number(gaps.max(), 3)} of the lead over "
        f"{ranking.names[1]}, so the standard error is rough. If that row is no error, the "
        "leader allows for it far better."
    ]


def _doubts(best: LooScore, models: Sequence[LooScore], options: Loo) -> list[Doubt]:
    """Those of the leader, which make it a poor choice whatever its lead, and of the scores."""
    found = checked(best.fitted, best.formula, options).doubts
    if not all(model.is_defined for model in models):
        found.append(Doubt("few", "A model with no score was left out.", {"prior": "weak"}))
    if len(best.loo.doubtful):
        message = (
            f"The score of the leader, {best.name}, is probably too high, as single rows "
            "settle some of its terms. Drop those, or narrow their --prior."
        )
        found.append(Doubt("sampling", message))
    return found


def _method(model: LooScore) -> str:
    how = "its draws are reweighted"
    if model.is_exact:
        how = "its closed form gives each prediction exactly"
    if len(model.loo.refitted):
        how += f", but it is refitted to predict {_rows(model, model.loo.refitted)}"
    return f"Model {model.name}: the prior is {model.fitted.inputs['prior']}, and {how}."


def _steps(ranked: Sequence[LooScore], ranking: ElpdRanking) -> list[str]:
    columns, names, n = ranking.columns, ranking.names, ranked[0].fitted.n
    sums = (f"{number(loo)} for {name}" for name, loo in zip(names, columns["loo"], strict=True))
    steps = [
        f"Score: predict each of the {counted(n, 'row')} from the other {n - 1:,}, and add up the "
        f"log densities of what was seen. The sums are {listed(sums, most=6)}.",
        *map(_method, ranked),
    ]
    if not all(model.is_exact for model in ranked):
        steps.append(
            "Reweighting: a draw counts in inverse proportion to the density that it gave the row. "
            "The largest weights are smoothed by a Pareto tail, which with these draws fails above "
            f"a shape of {min(m.loo.shape_limit for m in ranked if not m.is_exact):.2f}."
        )
    if names[1:]:
        gap, error = columns["loo_diff"][1], columns["loo_diff_se"][1]
        steps += [
            f"Difference: row by row, {names[1]} less {names[0]} has a mean of {number(gap / n)} "
            f"and an sd of {number(error / n**0.5)}. So the sum is {number(gap)}, and its standard "
            f"error is sqrt({n}) times that sd, {number(error)}.",
            f"Weights: the mixture of the models that best predicts the left-out rows gives them "
            f"{listed(number(weight, 3) for weight in ranking.weights)}. These are not "
            "probabilities that a model is true.",
        ]
    return steps


def _forest(ranking: ElpdRanking) -> Forest:
    several = bool(ranking.names[1:])
    key = "loo_diff" if several else "loo"
    centre, error = ranking.columns[key], ranking.columns[f"{key}_se"]
    return Forest(
        f"Leave-one-out scores, with {CLEAR:g} standard errors on each side",
        "log predictive density" + (", less the best model's" if several else ""),
        ranking.names,
        centre,
        centre - CLEAR * error,
        centre + CLEAR * error,
        reference=0.0 if several else None,
        reference_label="the best" if several else "",
    )


def _other_priors(model: LooScore) -> Iterator[tuple[str, str, Array]]:
    """A row that was refitted keeps the correction that this made."""
    fitted, loo = model.fitted, model.loo
    for case, prior, other in islice(fitted.under_other_priors(), 1 + _OTHER_PRIORS):
        found = _left_out(fitted, other)[0].densities + loo.corrections if other else loo.densities
        yield case, prior, found


def _robustness(ranked: Sequence[LooScore]) -> Robustness:
    """Each model takes the first two of the priors that `regress --robustness` tries."""
    cases = []
    for each in zip(*map(_other_priors, ranked), strict=False):
        names, priors, densities = zip(*each, strict=True)
        counts = ranked[0].loo.counts
        ranking = ElpdRanking.of([model.name for model in ranked], densities, counts)
        first, *others = (rows @ counts for rows in densities)
        values: dict[str, Cell] = {"loo": first} | ({"lead": first - max(others)} if others else {})
        winner = "no model clearly" if ranking.rivals else ranking.names[0]
        case, prior = ("; ".join(dict.fromkeys(words)) for words in (names, priors))
        cases.append(PriorCase(case, prior, values, f"{winner} predicts best"))
    return Robustness(cases)


def _table(models: Sequence[LooScore], ranking: ElpdRanking) -> Rows:
    """Models without a score come last."""
    columns: dict[str, list[Cell]] = {
        "model": [model.formula for model in models],
        "family": [model.fitted.frame.family.name for model in models],
    }
    blanks = [None] * (len(models) - len(ranking.names))
    scores = ranking.columns | {"weight": ranking.weights}
    columns |= {key: [*cells, *blanks] for key, cells in scores.items()}
    twins = len(set(columns["model"])) < len(models)
    return replace(Rows.of(columns), named_by=("model", "family") if twins else ())


def run(options: Loo, sources: Sources) -> Report:
    options.forbid("prior_only", "draws_file", when="in loo, but only in regress")
    framed, shared_out = _candidates(options, sources)
    models = [_scored(*each, sources, len(framed) > 1) for each in framed]
    if not all(np.array_equal(model.rows, models[0].rows) for model in models):
        raise InputError(
            "Rows with no trials or no exposure count for only some of these families. "
            "Leave them out of all with --where 'COL > 0'."
        )
    ranked = sorted((m for m in models if m.is_defined), key=lambda m: -m.loo.elpd)
    if not ranked:
        raise NoAnswerError(_undefined(models[0]))
    best, names = ranked[0], [model.name for model in ranked]
    ranking = ElpdRanking.of(names, [model.loo.densities for model in ranked], best.loo.counts)
    families = list(dict.fromkeys(model.fitted.frame.family.name for model in models))
    priors = dict.fromkeys(model.fitted.inputs["prior"] for model in models)
    frames = [candidate.frame for candidate, _ in framed]
    sizes = {str(frame.family.takes): frame.size for frame in frames if frame.size}
    listing = [*ranked, *(model for model in models if not model.is_defined)]
    return Report(
        bounds={"models.weight": (0, 1)},
        title=f"Leave-one-out comparison for {best.fitted.frame.design.response_name}",
        inputs={"formulas": [*dict.fromkeys(options.formulas)], "family": families}
        | {"prior": [*priors]}
        | sizes
        | ({} if all(model.is_exact for model in models) else {"seed": options.seed}),
        values={
            "n": best.fitted.n,
            "best": best.formula,
            "best_family": best.fitted.frame.family.name,
            "decisive": not ranking.rivals if ranked[1:] else None,
        },
        labels=_LABELS | {"decisive": f"leads every other by over {CLEAR:g} standard errors"},
        choices={"best_family": families},
        tables={"models": _table(listing, ranking)},
        main_table="models",
        meaning=_sentence(ranking),
        doubts=_doubts(best, models, options),
        notes=shared_out + _notes(models) + _one_row_notes(ranking, best),
        steps=lambda: _steps(ranked, ranking),
        figures=lambda: [_forest(ranking)],
        robustness=lambda: _robustness(ranked),
    )
