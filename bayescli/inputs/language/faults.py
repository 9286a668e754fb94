"""What can be seen to be wrong with a statement before anything is fitted."""

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.language.families import FAMILIES
from bayescli.core.language.graph import Node, ancestry, constant, evaluate, inputs_of
from bayescli.core.language.laws import WEIGHT_SLACK, Law, LawComponent
from bayescli.errors import InputError
from bayescli.inputs.language.parser import Statement
from bayescli.inputs.language.scopes import Scope
from bayescli.phrases import number


def _fault(
    statement: Statement, place: int, scope: Scope, broken: Mask, problem: str
) -> InputError:
    """A fault of the statement, or of its first row that is `broken`."""
    if broken.size == 1 and not scope.used:
        return statement.source.error(f"{problem}.", place)
    where = f"{scope.where(int(broken.argmax()))}: " if broken.size > 1 else ""
    return InputError(
        f"{statement.source.pointing(place)}: {where}{problem}. Correct the data or the model."
    )


def _first(values: Array, broken: Mask) -> str:
    return number(np.broadcast_to(values, broken.shape)[broken][0], 10)


def require_finite(nodes: list[Node], statement: Statement, place: int, scope: Scope) -> None:
    """Arithmetic on data must have a value, except inside an if(), which may pass it over."""
    choices = {node for node in ancestry(nodes) if node.kind in ("if", "take")}
    for node in ancestry(nodes, choices):
        if node.is_constant and (broken := ~np.isfinite(node.value)).any():
            problem = "the arithmetic has no finite value, as after a division by 0 or a log of 0"
            raise _fault(statement, place, scope, broken, problem)


def _require_mixable(law: Law, statement: Statement, scope: Scope) -> None:
    place = statement.right.place
    if len({part.family.whole for part in law.parts}) > 1:
        problem = "a mixture's parts must be all continuous, or all of whole numbers."
        raise statement.source.error(problem, place)
    if law.is_mixture and not all(part.family.is_proper for part in law.parts):
        raise statement.source.error("a flat part has no weight to mix. Use a proper one.", place)
    weights = [part.weight for part in law.parts]
    for weight in weights:
        if weight.is_constant and (broken := weight.value < 0).any():
            raise _fault(statement, place, scope, broken, "a mixture's weight is below 0")
    # The weights must add up to 1 whatever the unknowns are, so any values will do to try them.
    rng = np.random.default_rng(0)
    tried = {node: rng.uniform(0.1, 0.4, (1, 1, node.width)) for node in inputs_of(weights)}
    if (np.abs(sum(evaluate(weights, tried)) - 1) > WEIGHT_SLACK).any():
        raise statement.source.error(
            "the weights before distributions must add up to 1, as in w*normal(a,s) + "
            "(1-w)*normal(b,s). To scale a quantity, write 'x ~ normal(0,1); y = 2*x'.",
            place,
        )


def require_sound(law: Law, statement: Statement, scope: Scope) -> None:
    """Every argument that is known must be in its range."""
    require_finite(law.nodes, statement, statement.right.place, scope)
    _require_mixable(law, statement, scope)
    calls = [part for part in statement.right.walk() if part.operation in FAMILIES]
    for part, call in zip(law.parts, calls, strict=True):
        known = [node.value if node.is_constant else None for node in part.arguments]
        for rule, broken, value in part.faults(known):
            problem = f"{rule}, but is {_first(value, broken)}"
            raise _fault(statement, call.place, scope, broken, problem)


def _allowed(part: LawComponent, values: Array) -> Mask:
    allowed = values == np.floor(values) if part.family.whole else np.ones(len(values), bool)
    for inside in part.within(constant(values)):
        allowed = allowed & (inside.value.ravel() == 1 if inside.is_constant else True)
    return np.asarray(allowed)


def _range_words(part: LawComponent, row: int) -> str:
    words = ["a whole number"] if part.family.whole else []
    signs = ("above", "below") if part.family.is_open else ("at least", "at most")
    for sign, end in zip(signs, part.support, strict=True):
        if end.is_constant and np.isfinite(end.value).all():
            words.append(f"{sign} {number(end.value.flat[min(row, end.width - 1)], 10)}")
    return ", ".join(words)


def require_supported(values: Array, law: Law, statement: Statement, scope: Scope) -> None:
    """Every observed value must be one that its distribution can give."""
    if not law.is_proper:
        problem = "data cannot follow a flat distribution. Choose one that they could come from."
        raise statement.source.error(problem, statement.right.place)
    if (broken := ~np.any([_allowed(part, values) for part in law.parts], axis=0)).any():
        first = law.parts[0]
        problem = (
            f"{_first(values, broken)} is outside the support of {first.name}, where a value is "
            f"{_range_words(first, int(broken.argmax()))}"
        )
        raise _fault(statement, 0, scope, broken, problem)
