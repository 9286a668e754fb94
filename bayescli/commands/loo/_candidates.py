"""Every formula under every family, on the same rows, each with the options that suit it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

from bayescli.commands.common.candidates import Candidate, require_one_response
from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.models.regression import (
    COMPANIONS,
    fills_empty_cells,
    is_linear,
    response_of,
)
from bayescli.core.models.families import FAMILIES
from bayescli.errors import UsageError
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
from bayescli.phrases import listed, quoted

_GENERAL_PRIORS = ("flat", "weak")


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


def candidates(options: Loo, sources: Sources) -> tuple[list[tuple[Candidate, Loo]], list[str]]:
    """Each with its options, and notes on the options that went to only some of them."""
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
