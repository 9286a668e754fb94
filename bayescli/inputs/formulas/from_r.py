"""Spellings from R, mgcv and brms, each with the same model as it is written here."""

import re
from dataclasses import dataclass, field

from bayescli.errors import UsageError

_NAME = r"`[^`]+`|[\w.]+"
_COLUMN = rf"\s*({_NAME})\s*"
_ARGUMENTS = r"((?:[^()]|\([^()]*\))*)"
_EVENT = r"\s*(?:event\s*=)?([^,=]*(?:[=!<>]=[^,=]*)?)"  # a column or a test, and no keyword
_SMOOTH = re.compile(rf"(?<![\w.`])(s|te|ti|t2)\({_ARGUMENTS}\)")
_PLAIN_BASES = {"tp", "ts", "cr", "cs", "ps", "bs", "ds", "gp"}  # any smooth curve
_TUNING = {"k", "m", "sp", "xt", "id"}  # which a gp() learns for itself

# The left side of a formula: the response, and the values of some options.
_RESPONSES = {
    rf"cbind\({_COLUMN},{_COLUMN}-\s*\1\s*\)": {"trials": r"\2"},
    rf"cbind\({_COLUMN},{_COLUMN}\)": {"trials": r"\1+\2"},
    rf"Surv\({_COLUMN},{_COLUMN},{_EVENT}\)": {"entry": r"\1", "response": r"\2", "event": r"\3"},
    rf"Surv\({_COLUMN},\s*(?:1\s*-|!){_COLUMN}\)": {"censored": r"\2"},
    rf"Surv\({_COLUMN},{_EVENT}\)": {"event": r"\2"},
    rf"{_COLUMN}\|\s*cens\(\s*1\s*-{_COLUMN}\)": {"event": r"\2"},
    rf"{_COLUMN}\|\s*cens\({_COLUMN}\)": {"censored": r"\2"},
    rf"{_COLUMN}\|\s*trials\({_ARGUMENTS}\)": {"trials": r"\2"},
    rf"{_COLUMN}\|\s*se\(((?:[^(),]|\([^()]*\))*)\)": {"se": r"\2"},
    rf"{_COLUMN}\|\s*weights\({_COLUMN}\)": {"weight": r"\2"},
}
# Elsewhere in a formula.
_RESPELLINGS = {
    r"(?<![\w.`])as\.factor\(": "factor(",
    r",\s*raw\s*=\s*T(?:RUE)?\s*\)": ")",
    r"[;,]\s*(?:zi|hu)\s*~": "; zeros ~",
    r"[;,]\s*phi\s*~": "; precision ~",
    r",\s*(sigma|shape)\s*~": r"; \1 ~",
}
# Functions that have no equivalent, and the nearest thing.
_NEAREST = {
    "lag": "For errors that follow their neighbours, add ar(). `bayescli model` has lag(COL,k).",
    "ns": "bs(x,df) is a cubic spline without the straight ends, and gp(x) any smooth curve.",
}


@dataclass(frozen=True)
class Translation:
    """The `formula` and the `options` that stand for an `idiom`, and what they take for granted."""

    idiom: str
    formula: str
    options: dict[str, str] = field(default_factory=dict)
    caveat: str = ""


def _no_equivalent(idiom: str, nearest: str) -> UsageError:
    return UsageError(f"{idiom} has no equivalent here. {nearest}")


def _smooth(match: re.Match[str]) -> str:
    """One of mgcv's terms."""
    columns, keywords = [], {}
    for argument in re.findall(r"(?:[^(),]|\([^()]*\))+", match[2]):
        name, equals, value = argument.partition("=")
        if equals:
            keywords[name.strip()] = value.strip(" '\"")
        else:
            columns.append(argument.strip())
    basis, by, x = keywords.pop("bs", "tp"), keywords.pop("by", None), ",".join(columns)
    if basis == "re" and len(columns) == 1 and by is None:
        return f"(1|{x})"
    if basis == "re":
        raise UsageError(
            f"{match[0]} is R's way to write effects that vary by group. Write (0 + x|g) for "
            "slopes of a number x, or (1|a:b) for the groups of two columns."
        )
    if basis in ("cc", "cp"):
        waves = f"sin(6.2832*{x}/P) + cos(6.2832*{x}/P)"
        raise _no_equivalent(match[0], f"For a cycle of length P, try {waves}.")
    unusual = match[1] == "ti" or basis not in _PLAIN_BASES or keywords.keys() - _TUNING
    if unusual or not 0 < len(columns) <= 2 - (by is not None):
        raise _no_equivalent(
            match[0], "There are curves, gp(x) and gp(x,by=g); surfaces, gp(x,y); and bs(x,df)."
        )
    return f"gp({x})" if by is None else f"gp({x},by={by})"


def _response(left: str) -> tuple[str, dict[str, str]]:
    for pattern, templates in _RESPONSES.items():
        if match := re.fullmatch(pattern, left):
            options = {name: match.expand(text).strip() for name, text in templates.items()}
            response = options.pop("response", match[1])
            return response, {n: re.sub(r"^`([^`]+)`$", r"\1", v) for n, v in options.items()}
    if re.match(r"(?:cbind|Surv)\(", left) or re.match(rf"(?:{_NAME})\s*\|", left):
        raise _no_equivalent(
            left, "Put one column before the ~, and see --trials, --event, --se and --weight."
        )
    return left, {}


def translated(text: str) -> Translation | None:
    """None if the formula has no idiom. One that has no equivalent is refused."""
    brms = re.fullmatch(r"\s*bf\((.*)\)\s*", text)
    left, tilde, right = (brms[1] if brms else text).partition("~")
    if not tilde or set("(|,;").isdisjoint(text):  # which spares compiling the patterns
        return None
    for function, nearest in _NEAREST.items():
        if match := re.search(
            rf"(?<![\w.`]){function}\({_ARGUMENTS}\)", re.sub("`[^`]*`", "x", right)
        ):
            raise _no_equivalent(match[0], nearest)
    response, options = _response(left.strip())
    idioms = [left.strip()] if options else []
    idioms += [match[0] for match in _SMOOTH.finditer(right)]
    groups = re.search(r"\bby\s*=\s*([^,)]+)", " ".join(idioms))
    right = _SMOOTH.sub(_smooth, right)
    for pattern, replacement in _RESPELLINGS.items():
        idioms += [match[0].strip(";,() ") for match in re.finditer(pattern, right)]
        right = re.sub(pattern, replacement, right)
    if not (idioms or brms):
        return None
    caveat = f"if {groups[1].strip()} names groups" if groups else ""
    return Translation([*idioms, "bf()"][0], f"{response} ~ {right.strip()}", options, caveat)
