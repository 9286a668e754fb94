"""The formulas of a command. One that it cannot take is refused with the command that can."""

from collections.abc import Sequence

from bayescli.commands.common.doubts import OTHER_PRIORS
from bayescli.core.models.families import FAMILIES, USUAL_WITH
from bayescli.errors import UsageError
from bayescli.inputs.formulas import Formula, parse_formula
from bayescli.inputs.formulas.from_r import Translation, translated
from bayescli.options.base import Options
from bayescli.options.catalog import name_of
from bayescli.options.spelling import command_line
from bayescli.report import Changes

_TAKE_ANY_MODEL = ("regress", "loo")


def _families(options: Options) -> list[str]:
    """As typed, in --family or in the name of the command."""
    return list(options.typed.get("family") or name_of(options).split()[1:])


def _suited_families(options: Options, translations: Sequence[Translation]) -> list[str]:
    """Those typed, if they can take the response."""
    families = _families(options)
    for each in translations:
        column = "event" if "censored" in each.options else next(reversed(each.options), None)
        if "entry" in each.options or (column == "event" and "strata(" in each.formula):
            return ["cox"]
        if "; zeros ~" in each.formula and not families:
            return ["poisson"]
        if column in USUAL_WITH and not any(FAMILIES[name].takes == column for name in families):
            return [USUAL_WITH[column]]
    return families


def _retyped(options: Options, translations: Sequence[Translation]) -> str:
    """The same command if it can fit these models, and otherwise regress or loo."""
    command, texts = name_of(options), [each.formula for each in translations]
    several, families = "formulas" in options.specs(), _suited_families(options, translations)
    added = {name: text for each in translations for name, text in each.options.items()}
    changes: Changes = {"formulas" if several else "formula": texts, **added}
    plain = (formula == formula.fixed for formula in map(parse_formula, texts))
    if not (command in _TAKE_ANY_MODEL or (added.keys() <= options.specs().keys() and all(plain))):
        command = "loo" if several else "regress"
        changes = {**changes, **dict.fromkeys(OTHER_PRIORS)}
    if not command.startswith("laplace"):
        changes = {**changes, "family": families or None}
    return command_line(options, changes, command)


def parsed_formulas(options: Options, texts: Sequence[str]) -> list[Formula]:
    """Only regress and loo take more than columns with a coefficient each."""
    translations = [translated(text) or Translation("", text) for text in texts]
    if foreign := next((each for each in translations if each.idiom), None):
        here = ", ".join(filter(None, ["Here", foreign.caveat]))
        if not _families(options) and _suited_families(options, translations) == ["weibull"]:
            here += ", with --family cox in place of weibull if the model was coxph's"
        raise UsageError(
            f"{foreign.idiom} is R's way to write this. {here}, type: "
            f"{_retyped(options, translations)}"
        )
    formulas, command = list(map(parse_formula, texts)), name_of(options)
    if command not in _TAKE_ANY_MODEL and any(each != each.fixed for each in formulas):
        raise UsageError(
            f"{command.split()[0]} takes no groups, gp(), offset() or further formula. "
            f"Type: {_retyped(options, translations)}"
        )
    return formulas
