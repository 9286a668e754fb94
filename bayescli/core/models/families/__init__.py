"""The families of responses. A new one is a file here and a line in `_NAMES`."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayescli.core.models.families.base import Family

_NAMES = (
    "gaussian",
    "student",
    "lognormal",
    "gamma",
    "weibull",
    "cox",
    "shifted-lognormal",
    "beta",
    "logistic",
    "probit",
    "beta-binomial",
    "poisson",
    "negative-binomial",
    "ordinal",
    "categorical",
)
USUAL_WITH = {"trials": "logistic", "event": "weibull"}  # the family to suggest for such a column


class _Families(Mapping[str, "Family"]):
    """`negative-binomial` is the class with that `name` in negative_binomial.py.

    Each is imported when it is asked for, so that help can list them without NumPy.
    """

    def __getitem__(self, name: str) -> "Family":
        if name not in _NAMES:
            raise KeyError(name)
        module = import_module(f"{__name__}.{name.replace('-', '_')}")
        classes = (each for each in vars(module).values() if isinstance(each, type))
        family: Family = next(each for each in classes if vars(each).get("name") == name)()
        return family

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


FAMILIES = _Families()
