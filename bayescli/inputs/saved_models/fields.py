"""The entries of a model file, written compactly and checked as they are read."""

import base64
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.errors import InputError
from bayescli.phrases import quoted

FORMAT, VERSION = "bayescli-model", 1
WRITTEN, WRITTEN_VERSION = "written", 3  # here, as only such a file should load the language

T = TypeVar("T")


def file_text(kind: str, entries: Mapping[str, Any], version: int = VERSION) -> str:
    """A whole model file, with one entry on each line."""
    whole = {"format": FORMAT, "version": version, "kind": kind, **entries}
    encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, default=np.ndarray.tolist).encode
    return "{\n" + ",\n".join(f"  {encode(k)}: {encode(v)}" for k, v in whole.items()) + "\n}\n"


def with_entry(text: str, key: str, value: Any) -> str:
    """A model file with one more entry."""
    head = text.removesuffix("\n}\n")
    return f"{head},\n  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}\n}}\n"


def wrong(key: str) -> InputError:
    """The fault of one entry, as the end of a sentence."""
    return InputError(f"its entry {quoted(key)} is missing or wrong")


def entry(data: object, key: str, kind: type[T], sound: Callable[[T], bool] = lambda _: True) -> T:
    """The value under `key`, which must be of this kind, and `sound`."""
    value = data.get(key) if isinstance(data, dict) else None
    if not (isinstance(value, kind) and sound(value)):
        raise wrong(key)
    return value


def array(data: object, key: str, *shape: int) -> Array:
    """Finite numbers in nested lists of this shape, in which -1 is any length."""
    cells = np.array(entry(data, key, object), dtype=object)
    fits = cells.ndim == len(shape) and all(
        wanted in (-1, size) for wanted, size in zip(shape, cells.shape, strict=True)
    )
    if not fits or not all(type(c) in (int, float) and abs(c) < 1.79e308 for c in cells.flat):
        raise wrong(key)
    return floats(cells)


def are_texts(values: object, least: int = 0) -> bool:
    """Whether this is a list of distinct strings, and of at least so many."""
    if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
        return False
    return least <= len(set(values)) == len(values)


def texts(data: object, key: str) -> list[str]:
    """A list of distinct strings."""
    return entry(data, key, list, are_texts)


def packed(values: Any, kind: str = "<f8") -> str:
    """Draws are most of a file, and as text would be three times the size and slow to read."""
    return base64.b64encode(np.ascontiguousarray(values, kind).tobytes()).decode()


def unpacked(data: object, key: str, *shape: int, kind: str = "<f8") -> Any:
    """Finite numbers that were `packed`."""
    text = entry(data, key, str)
    try:
        values = np.frombuffer(base64.b64decode(text, validate=True), kind).reshape(shape)
    except ValueError as error:
        raise wrong(key) from error
    if not np.isfinite(values).all():
        raise wrong(key)
    return values
