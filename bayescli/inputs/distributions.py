"""Distributions as they are typed: `beta(3,5)`, `beta:3,5`, mixtures and `@result.json`."""

import json
import math
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from bayescli.core.distributions import (
    Dirichlet,
    Distribution,
    JointMixture,
    Mixture,
    NormalInverseGamma,
)
from bayescli.core.distributions.named import NAMED
from bayescli.errors import InputError, UsageError
from bayescli.inputs.numbers import list_of, real
from bayescli.inputs.sources import Sources
from bayescli.phrases import file_name, listed, quoted

MAX_COMPONENTS = 1000
MAX_PARAMETER = 1e100
NEWEST_RESULT_SCHEMA = 1

Single: TypeAlias = Distribution | Dirichlet | NormalInverseGamma
Parsed: TypeAlias = Single | JointMixture[Any]

_FAMILIES: dict[str, tuple[Callable[..., Single], str]] = {
    **{name: (each.build, ",".join(each.parameters)) for name, each in NAMED.items()},
    "dirichlet": (lambda *alphas: Dirichlet(alphas), "a1,a2,..."),
    "nig": (NormalInverseGamma, "mean,kappa,shape,scale"),
}
# A plus joins components unless it is the sign of a parameter or of an exponent.
_PLUS = re.compile(r"(?<![(,:=eE])\+")
_COMPONENT = re.compile(r"(?:([^*]*)\*)?([a-zA-Z]+)(?:\(([^()]*)\)|:([^()]*))")


def _single(name: str, arguments: str) -> Single:
    if name not in _FAMILIES:
        raise InputError(f"{quoted(name)} is not a family. Use {listed(_FAMILIES, 'or')}.")
    build, names = _FAMILIES[name]
    parameters = list_of(real)(arguments)
    if name != "dirichlet" and len(parameters.values) != len(names.split(",")):
        raise InputError(f"{name} is written {name}({names}), but has {quoted(arguments)}.")
    if parameters.names and name == "dirichlet":
        raise InputError("dirichlet takes no names. List its numbers in the categories' order.")
    values = parameters.values
    if name != "dirichlet":
        values = parameters.in_order_of(tuple(names.split(",")), name)
    if any(value and not 1 / MAX_PARAMETER <= abs(value) <= MAX_PARAMETER for value in values):
        raise InputError(f"{name} has a parameter past the limits, 1e-100 to 1e100. Rescale it.")
    if name in ("normal", "t") and values[-1] == 0:
        raise InputError(f"{name}'s {names.split(',')[-1]} must be above 0, but is 0.")
    return build(*values)


def _mixture(weights: list[float], parts: list[Single]) -> Parsed:
    total = math.fsum(weights)
    if min(weights) < 0 or abs(total - 1) > 1e-6:
        raise InputError(
            f"a mixture's weights must be positive and add up to 1, but they add up to {total:g}. "
            "Fractions such as 1/3 are allowed."
        )
    if abs(total - 1) > 1e-12:
        weights = [weight / total for weight in weights]
    if len(parts) == 1:
        return parts[0]
    plain = [part for part in parts if isinstance(part, Distribution)]
    if len(plain) == len(parts):
        return Mixture(weights, plain)
    sizes = {len(part.alphas) if isinstance(part, Dirichlet) else 0 for part in parts}
    if plain or len(sizes) > 1:
        raise InputError("dirichlet and nig mix only with their own kind, of the same length.")
    return JointMixture[Any](weights, parts)


def parse_distribution(text: str) -> Parsed:
    """Read a family or a mixture. `str` of the result reads back exactly."""
    pieces = _PLUS.split(re.sub(r" ?([(),:*+]) ?", r"\1", " ".join(text.split())))
    if len(pieces) > MAX_COMPONENTS:
        raise InputError(f"the limit is {MAX_COMPONENTS:,} mixture components. Use fewer.")
    weights, parts = [], []
    for piece in pieces:
        match = _COMPONENT.fullmatch(piece)
        if not match or (len(pieces) > 1 and not match[1]):
            raise InputError(
                f"{quoted(text)} is not a distribution. Write it like 'beta(3,5)', beta:3,5 or "
                "'0.5*beta(20,20)+0.5*beta(30,10)'."
            )
        weights.append(real(match[1] or "1"))
        parts.append(_single(match[2].lower(), match[3] or match[4] or ""))
    return _mixture(weights, parts)


def stored_result(text: str, flag: str, sources: Sources) -> dict[str, Any]:
    """The earlier result that `@FILE` names, with its `posterior`. Any other text gives none."""
    if not text.startswith("@"):
        return {}
    name = f"{flag}: {file_name(text[1:])}"
    stored = sources.text(text[1:], flag)
    try:
        result = json.loads(stored)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not JSON. Save the result with --format json.") from error
    result = result if isinstance(result, dict) else {}
    version = result.get("schema_version", 1)
    if not isinstance(version, int) or version > NEWEST_RESULT_SCHEMA:
        raise UsageError(f"{name} comes from a newer bayescli. Upgrade to read it.")
    posterior = result.get("posterior", result.get("distribution"))
    if not isinstance(posterior, str):
        raise UsageError(
            f"{name} has no `posterior` in closed form. Use the JSON result of one "
            "`bayescli posterior` call with a conjugate prior."
        )
    return result | {"posterior": posterior}


def read_distribution(text: str, flag: str, sources: Sources) -> Parsed:
    """`parse_distribution`, or with `@FILE` the posterior of an earlier result."""
    written = stored_result(text, flag, sources).get("posterior", text)
    try:
        return parse_distribution(written)
    except InputError as error:
        raise UsageError(f"{flag}: {error}") from error


def read_one_parameter(text: str, flag: str, sources: Sources) -> Distribution:
    """A distribution of one quantity. A `nig` stands for the distribution of its mean."""
    parsed = read_distribution(text, flag, sources)
    if isinstance(parsed, Distribution):
        return parsed
    if isinstance(components(parsed)[0], Dirichlet):
        raise UsageError(f"{flag}: dirichlet has several shares. Give one as a beta distribution.")
    return parsed.marginal()


def components(parsed: Parsed) -> tuple[Single, ...]:
    """The parts of a mixture, or the distribution alone."""
    return parsed.components if isinstance(parsed, Mixture | JointMixture) else (parsed,)
