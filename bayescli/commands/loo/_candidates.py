"""Every formula under every family, on the same rows, each with the options that suit it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bayescli.commands.common.models.regression import COMPANIONS, frame_of, is_linear
from bayescli.core.models.families import FAMILIES
from bayescli.errors import UsageError
from bayescli.inputs.formulas import Formula, Model, expand, parse_formula
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.batch import joined
from bayescli.options.base import flag
from bayescli.options.loo import Loo
from bayescli.options.models import LinearPriors
from bayescli.options.regress import FAMILY_NAMES
from bayescli.phrases import listed, quoted

_ANYONES_PRIORS = ("flat", "weak")


@dataclass(frozen=True, eq=False)
class Candidate:
    """`name` has as much of the formula and the family as tells it from the others."""

    name: str
    formula: Formula
    family: str
    options: Loo


def _without(options: Loo, name: str, item: object = None) -> Loo:
    """As if an option had not been typed, or one `item` of a repeatable one."""
    rest = () if item is None else tuple(own for own in getattr(options, name) if own != item)
    given = options.given if rest else options.given - {name}
    changes: dict[str, Any] = {name: rest or options.specs()[name][1], "given": given}
    return replace(options, **changes)


class _Routing:
    """Takes options away from the models that they do not suit."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.candidates = list(candidates)
        self.notes: list[str] = []

    def share(
        self, name: str, suited: Sequence[bool], item: object = None, typed: str = ""
    ) -> None:
        """An option that suits none stays with all, so that the first refuses it."""
        given = any(name in own.options.given for own in self.candidates)
        if not given or all(suited) or not any(suited):
            return
        pairs = list(zip(self.candidates, suited, strict=True))
        takers = listed((own.name for own, ok in pairs if ok), most=4)
        self.notes.append(f"{f'{flag(name)} {typed}'.strip()} applies only to {takers}.")
        self.candidates = [
            own if ok else replace(own, options=_without(own.options, name, item))
            for own, ok in pairs
        ]


def _designs(formula: Formula, options: Loo, table: Table) -> tuple[list[Model], list[str]]:
    """The fixed terms and those that vary by group, and the columns that are used besides."""
    named = [name for term in formula.group_terms for name in term.by]
    named += [name for each in (*formula.curves, *formula.offsets) for name in each.columns]
    others = [table.column(name, "in the formula") for name in named]
    others += [table.column(getattr(options, n), flag(n)) for n in COMPANIONS if n in options.given]
    varying = [Formula(formula.text, formula.response, t.varying) for t in formula.group_terms]
    return [expand(part, table, others) for part in (formula.fixed, *varying)], others


def _refuse_incomparable(models: Sequence[Model], families: Sequence[str], options: Loo) -> None:
    first = models[0].response
    for other in (
        model.response for model in models if model.response.expression != first.expression
    ):
        same = set(other.expression.columns) == set(first.expression.columns)
        raise UsageError(
            f"{quoted(first.name)} and {quoted(other.name)} are different responses, whose "
            "densities cannot be compared. Give every formula the same one"
            + (". To try a log scale, add --family gaussian --family lognormal." if same else ".")
        )
    measured = [name for name in families if FAMILIES[name].kind == "measurement"]
    if measured and (whole := [name for name in families if name not in measured]):
        raise UsageError(
            f"{measured[0]} gives densities of measurements, and {whole[0]} probabilities of "
            "counts or labels, which cannot be compared. Keep the families of one kind."
        )
    blind = [name for name in families if FAMILIES[name].takes != "event"]
    if (options.event or options.censored) and 0 < len(blind) < len(families):
        raise UsageError(
            f"{blind[0]} cannot take --event, so it would score censored rows as if they had "
            "ended, and could not be compared with the rest. Leave that family out."
        )


def _listed(options: Loo) -> list[Candidate]:
    formulas = {text: parse_formula(text) for text in options.formulas}
    families = list(dict.fromkeys(options.family or FAMILY_NAMES[:1]))

    def name(text: str, family: str) -> str:
        if not families[1:]:
            return quoted(text)
        return f"{quoted(text)} as {family}" if len(formulas) > 1 else family

    return [
        Candidate(name(text, family), formula, family, options)
        for text, formula in formulas.items()
        for family in families
    ]


def _share_response(routing: _Routing) -> None:
    families = [FAMILIES[own.family] for own in routing.candidates]
    for name, taken in COMPANIONS.items():
        routing.share(name, [family.takes == taken for family in families])
    routing.share("levels", [family.kind == "rank" for family in families])
    routing.share("positive", [family.kind == "class" for family in families])


def _quantities(frame: Frame, table: Table) -> set[str]:
    """All that a prior can name, without blanks."""
    from bayescli.commands.common.models.sampled import weak_model

    batch = joined(list(frame.read(table)))
    frame = frame.with_levels_of(batch)
    model = weak_model(frame, *frame.training(batch))
    return {name.replace(" ", "") for name in model.names}


def _share_priors(routing: _Routing, frames: Sequence[Frame], options: Loo, table: Table) -> None:
    names = [_quantities(frame, table) for frame in frames if options.named_priors]
    for item in options.named_priors:
        bare = item[0].replace(" ", "")
        routing.share("prior", [bare in own for own in names], item, "=".join(item))
    prior = options.prior_name
    plain = [
        is_linear(frame) and not own.options.named_priors and prior != "weak"
        for own, frame in zip(routing.candidates, frames, strict=True)
    ]
    if prior not in _ANYONES_PRIORS:
        routing.share("prior", plain, ("", prior), prior)
    for name in LinearPriors.specs():
        routing.share(name, plain)
    for name in ("draws", "chains"):
        routing.share(name, [prior == "lasso" or not exact for exact in plain])


def candidates(options: Loo, sources: Sources) -> tuple[list[tuple[Candidate, Frame]], list[str]]:
    """With notes on the options that went to only some of them."""
    table, routing = sources.table(), _Routing(_listed(options))
    parts = [_designs(own.formula, options, table) for own in routing.candidates]
    families = [own.family for own in routing.candidates]
    _refuse_incomparable([models[0] for models, _ in parts], families, options)
    _share_response(routing)
    factors = [{c for model in models for c in model.columns(labels=True)} for models, _ in parts]
    for item in options.reference:
        column = table.column(item[0], "--reference")
        routing.share("reference", [column in own for own in factors], item, "=".join(item))
    variables = [v for models, _ in parts for m in models for v in (m.response, *m.variables)]
    used = [name for variable in variables for name in variable.expression.columns]
    complete = list(dict.fromkeys(used + [name for _, others in parts for name in others]))
    frames = [
        frame_of(c.formula, c.family, c.options, sources, complete) for c in routing.candidates
    ]
    _share_priors(routing, frames, options, table)
    return list(zip(routing.candidates, frames, strict=True)), routing.notes
