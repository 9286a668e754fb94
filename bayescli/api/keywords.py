"""How options look from Python: their keywords, the types of their values, and their messages."""

import inspect
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from difflib import get_close_matches
from keyword import iskeyword
from numbers import Number
from typing import Any

from bayescli.errors import BayesError, UsageError
from bayescli.options.base import Options, Spec, flag
from bayescli.options.common import PICTURES, RESULT, WORKING

# These choose what is printed, and a result's own methods do that.
PRINTING = {
    "format": "to_dict(), table() or print()",
    "table": "table()",
    "get": "result[path]",
    "plot": "plot()",
    "quiet": "notes",
    "no_escape": "table()",
}
_COMMAND = re.compile(r"bayescli [a-z](?:'[^']*'|[^'])*?(?=\.?$|\. |`)")
_FLAG = r"(?<![\w'-])(--[a-z][a-z-]*[a-z]|--[a-z]|-o)(?![\w-])(?:[ =]('[^']*'|[\w.%-]*[\w%]))?"


def keyword_of(name: str) -> str:
    """A field's keyword: FILE is `data`, and only Python's own words keep an underscore."""
    bare = name.rstrip("_")
    return "data" if name == "file" else f"{bare}_" if iskeyword(bare) else bare


def fields_of(declared: type[Options]) -> dict[str, str]:
    """The field behind each keyword: the arguments, `data`, and then the command's own first."""
    specs = declared.specs()
    own_first = [n for cls in declared.__mro__ for n in inspect.get_annotations(cls) if n in specs]
    arguments = sorted((n for n in specs if specs[n][0].kind == "argument"), key="file".__eq__)
    return {keyword_of(name): name for name in [*arguments, *own_first] if name not in PRINTING}


def unknown_keyword(declared: type[Options], keyword: str) -> str:
    """The message for a keyword that a function does not take."""
    if keyword in PRINTING:
        return (
            f"A call prints nothing, so it has no {keyword}. Use its result's {PRINTING[keyword]}."
        )
    near = get_close_matches(keyword, fields_of(declared), 1)
    remedy = f"Did you mean {near[0]}?" if near else "help() lists those that it takes."
    return f"This function has no keyword {keyword}. {remedy}"


def takes_table(spec: Spec) -> bool:
    """Whether an option names a table to read, for which a frame can stand."""
    return spec.metavar in ("FILE", "OLD", "NEW") and spec.section not in (
        RESULT,
        WORKING,
        PICTURES,
    )


def is_sequence(value: Any) -> bool:
    """Whether it is a list, a tuple, a range or an array, or like them."""
    return hasattr(value, "__iter__") and not isinstance(value, str | bytes | Mapping | set)


def as_text(value: Any, keyword: str) -> str:
    """What one would type for a Python value. A number loses no digit."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | Number | date) or type(value).__module__.startswith("bayescli.core"):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return ",".join(f"{key}={as_text(item, keyword)}" for key, item in value.items())
    if not is_sequence(value):
        raise UsageError(f"{keyword} cannot be a {type(value).__name__}. Give text or numbers.")
    items = list(value)
    return (";" if any(map(is_sequence, items)) else ",").join(as_text(x, keyword) for x in items)


def _in_python(match: re.Match[str], specs: Mapping[str, tuple[str, Spec]]) -> str:
    typed, value = match.groups()
    rest = match[0][len(typed) :]
    if typed == "--help":
        return f"help(){rest}"
    if typed not in specs:
        return match[0]
    keyword, spec = specs[typed]
    if spec.kind == "switch":
        return f"{keyword}=True{rest}"
    if value and (value in spec.choices or value[0] == "'" or not value.islower()):
        return f"{keyword}={value!r}" if value[0].isalpha() else f"{keyword}={value}"
    return f"{keyword}{rest}"


@contextmanager
def naming_keywords(declared: type[Options]) -> Iterator[None]:
    """Have errors name keywords for flags, except inside a whole command that they suggest."""
    specs = {
        spelling: (keyword_of(name), spec)
        for name, (spec, _) in declared.specs().items()
        for spelling in (flag(name), *spec.short.split())
    }
    try:
        yield
    except BayesError as error:
        message = re.sub(
            f"(?:{_COMMAND.pattern})|{_FLAG}",
            lambda match: _in_python(match, specs) if match[1] else match[0],
            str(error),
        )
        error.args = (message,)
        raise error.with_traceback(None) from None
