"""`bayescli loo`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from bayescli.commands.common.models.checking import checked
from bayescli.commands.loo._candidates import candidates
from bayescli.commands.loo._ranking import CLEAR, SLIGHT, Ranking
from bayescli.commands.loo._scores import Scored, held_out, scored, shape_limit
from bayescli.core.arrays import Array, Indices
from bayescli.core.sampling._stacking import stacking_weights
from bayescli.errors import InputError, NoAnswerError
from bayescli.figures import Forest
from bayescli.inputs.sources import Sources
from bayescli.options.loo import Loo
from bayescli.phrases import counted, listed, number
from bayescli.report import Cell, Doubt, PriorCase, Report, Robustness, Rows

_OTHER_PRIORS = 2
_LABELS = {"n": "rows used by every model", "best": "by its leave-one-out score"}


def _rows(own: Scored, places: Indices) -> str:
    numbers = np.unique(own.rows[places])
    return f"{'rows' if numbers[1:].size else 'row'} {listed(numbers, most=8)}"


def _undefined(own: Scored) -> str:
    rows = _rows(own, np.flatnonzero(~np.isfinite(own.densities)))
    return (
        f"The model {own.candidate.name} has no score: without {rows}, the rest leave a "
        "coefficient or the noise undetermined. Merge rare levels, or use --prior weak."
    )


def _notes(models: Sequence[Scored]) -> list[str]:
    notes = [_undefined(own) for own in models if not own.is_defined]
    for own in models:
        name = own.candidate.name
        if own.is_defined and len(own.doubtful):
            notes.append(
                f"The score of {name} is probably too high: its fit leans too heavily on "
                f"{_rows(own, own.doubtful)} for reweighting, and only a few rows are refitted."
            )
        notes += [f"For {name}: {note}" for note in own.fitted.notes]
    return notes


def _lopsided(ranking: Ranking, best: Scored) -> list[str]:
    """A note if one row makes most of a large lead."""
    if not ranking.names[1:]:
        return []
    gaps = ranking.densities[0] - ranking.densities[1]
    if not gaps.max() > gaps.sum() / 2 > SLIGHT / 2:
        return []
    return [
        f"Row {best.rows[gaps.argmax()]} alone gives {number(gaps.max(), 3)} of the lead over "
        f"{ranking.names[1]}, so the standard error is rough. If that row is no error, the "
        "leader allows for it far better."
    ]


def _doubts(best: Scored, models: Sequence[Scored], options: Loo) -> list[Doubt]:
    """Those of the leader, which make it a poor choice whatever its lead, and of the scores."""
    found = checked(best.fitted, best.candidate.formula.text, options).doubts
    if not all(own.is_defined for own in models):
        found.append(Doubt("few", "A model with no score was left out.", {"prior": "weak"}))
    if len(best.doubtful):
        message = f"The score of the leader, {best.candidate.name}, is probably too high."
        found.append(Doubt("sampling", message))
    return found


def _method(own: Scored) -> str:
    how = (
        "its closed form gives each prediction exactly"
        if own.is_exact
        else "its draws are reweighted"
    )
    refits = (
        f", but it is refitted to predict {_rows(own, own.refitted)}" if len(own.refitted) else ""
    )
    return (
        f"Model {own.candidate.name}: the prior is {own.fitted.inputs['prior']}, and {how}{refits}."
    )


def _steps(ranked: Sequence[Scored], ranking: Ranking, weights: Array) -> list[str]:
    columns, names, n = ranking.columns, ranking.names, ranked[0].fitted.n
    sums = (f"{number(loo)} for {name}" for name, loo in zip(names, columns["loo"], strict=True))
    steps = [
        f"Score: predict each of the {counted(n, 'row')} from the other {n - 1:,}, and add up the "
        f"log densities of what was seen. The sums are {listed(sums, most=6)}.",
        *map(_method, ranked),
    ]
    if not all(own.is_exact for own in ranked):
        steps.append(
            "Reweighting: a draw counts in inverse proportion to the density that it gave the row. "
            "The largest weights are smoothed by a Pareto tail, which with these draws fails above "
            f"a shape of {min(shape_limit(own.fitted) for own in ranked if not own.is_exact):.2f}."
        )
    if names[1:]:
        gap, error = columns["loo_diff"][1], columns["loo_diff_se"][1]
        steps += [
            f"Difference: row by row, {names[1]} less {names[0]} has a mean of {number(gap / n)} "
            f"and an sd of {number(error / n**0.5)}. So the sum is {number(gap)}, and its standard "
            f"error is sqrt({n}) times that sd, {number(error)}.",
            f"Weights: the mixture of the models that best predicts the left-out rows gives them "
            f"{listed(number(weight, 3) for weight in weights)}. These are not probabilities that "
            "a model is true.",
        ]
    return steps


def _forest(ranking: Ranking) -> Forest:
    several = bool(ranking.names[1:])
    centre, error = (
        ranking.columns[f"loo{'_diff' if several else ''}{end}"] for end in ("", "_se")
    )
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


def _other_priors(own: Scored) -> list[tuple[str, str, Array]]:
    """A row that was refitted keeps the correction that this made."""
    found, fitted = [], own.fitted
    correction = own.densities - held_out(fitted, fitted.best)[1] if len(own.refitted) else 0
    for case, prior, posterior in islice(fitted.under_other_priors(), 1 + _OTHER_PRIORS):
        densities = (
            own.densities if posterior is None else held_out(fitted, posterior)[1] + correction
        )
        found.append((case, prior, densities))
    return found


def _robustness(ranked: Sequence[Scored]) -> Robustness:
    """Each model takes the first two of the priors that `regress --robustness` tries."""
    cases = []
    for each in zip(*map(_other_priors, ranked), strict=False):
        names, priors, densities = zip(*each, strict=True)
        ranking = Ranking.of([own.candidate.name for own in ranked], densities)
        values: dict[str, Cell] = {"loo": densities[0].sum()}
        if densities[1:]:
            values["lead"] = densities[0].sum() - max(own.sum() for own in densities[1:])
        case, prior = ("; ".join(dict.fromkeys(words)) for words in (names, priors))
        cases.append(PriorCase(case, prior, values, ranking.conclusion))
    return Robustness(cases)


def _table(models: Sequence[Scored], ranking: Ranking, weights: Array) -> Rows:
    """Models without a score come last."""
    columns: dict[str, list[Cell]] = {
        "model": [own.candidate.formula.text for own in models],
        "family": [own.candidate.family for own in models],
    }
    blanks = [None] * (len(models) - len(weights))
    columns |= {
        key: [*cells, *blanks] for key, cells in (ranking.columns | {"weight": weights}).items()
    }
    twins = len(set(columns["model"])) < len(models)
    return replace(Rows.of(columns), named_by=("model", "family") if twins else ())


def run(options: Loo, sources: Sources) -> Report:
    options.forbid("prior_only", "draws_file", when="in loo, but only in regress")
    framed, shared_out = candidates(options, sources)
    models = [scored(*each, sources, len(framed) > 1) for each in framed]
    if not all(np.array_equal(own.rows, models[0].rows) for own in models):
        raise InputError(
            "Rows with no trials or no exposure count for only some of these families. "
            "Leave them out of all with --where 'COL > 0'."
        )
    ranked = sorted((own for own in models if own.is_defined), key=lambda own: -own.densities.sum())
    if not ranked:
        raise NoAnswerError(_undefined(models[0]))
    ranking = Ranking.of([own.candidate.name for own in ranked], [own.densities for own in ranked])
    weights, best = stacking_weights(ranking.densities), ranked[0]
    families = list(dict.fromkeys(own.candidate.family for own in models))
    priors = dict.fromkeys(own.fitted.inputs["prior"] for own in models)
    frames = [candidate.frame for candidate, _ in framed]
    sizes = {str(frame.family.takes): frame.size for frame in frames if frame.size}
    listing = [*ranked, *(own for own in models if not own.is_defined)]
    return Report(
        title=f"Leave-one-out comparison for {best.fitted.frame.design.response_name}",
        inputs={"formulas": [*dict.fromkeys(options.formulas)], "family": families}
        | {"prior": [*priors]}
        | sizes
        | ({} if all(own.is_exact for own in models) else {"seed": options.seed}),
        values={
            "n": best.fitted.n,
            "best": best.candidate.formula.text,
            "best_family": best.candidate.family,
            "decisive": not ranking.rivals if ranked[1:] else None,
        },
        labels=_LABELS | {"decisive": f"leads every other by over {CLEAR:g} standard errors"},
        choices={"best_family": families},
        tables={"models": _table(listing, ranking, weights)},
        main_table="models",
        meaning=ranking.sentence,
        doubts=_doubts(best, models, options),
        notes=shared_out + _notes(models) + _lopsided(ranking, best),
        steps=lambda: _steps(ranked, ranking, weights),
        figures=lambda: [_forest(ranking)],
        robustness=lambda: _robustness(ranked),
    )
