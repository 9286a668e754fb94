"""What the process settles before any work: its speed, and its surroundings."""

import gc
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import LazyLoader
from types import ModuleType

_RARELY_USED = (
    # SciPy touches every name in NumPy as it loads, which imports these without using them.
    *("numpy.f2py", "numpy.testing", "numpy.ma", "numpy.polynomial"),
    "pydoc",  # SciPy imports it for the docstrings of classes
    "importlib.metadata",  # Polars imports it for Iceberg tables
)
_REUSED_BYTES = 16 * 2**20
_BACKENDS = "scipy.special._support_alternative_backends"


class _NumPyOnly(SourceFileLoader):
    """Stands in for a module of SciPy 1.17 that takes a sixth of a one-liner's time.

    For NumPy arrays, all that it does is to rewrite docstrings and pass on one function. Only
    the versions in which that was checked get the stand-in.
    """

    def exec_module(self, module: ModuleType) -> None:
        from scipy.special._spfun_stats import multigammaln

        vars(module).update(multigammaln=multigammaln)


class _DeferringFinder:
    """Has the rarely used modules load when something in them is first asked for."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, _: object = None
    ) -> ModuleSpec | None:
        if name == _BACKENDS and sys.modules["scipy"].__version__ in ("1.17.0", "1.17.1"):
            return ModuleSpec(name, _NumPyOnly(name, __file__))
        spec = PathFinder.find_spec(name, path) if name in _RARELY_USED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def speed_up() -> None:
    """Call before NumPy is imported. This takes about half off a one-liner."""
    # Imports make many objects and no garbage.
    gc.set_threshold(500_000)
    # Once a block this large is freed, glibc keeps smaller ones for reuse. Else each temporary
    # array gets fresh pages, which can cost more than the arithmetic on it.
    bytes(_REUSED_BYTES)
    # Threads would move a sum's last digits, and spin on cores that Polars could use.
    for library in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[library] = os.environ.get("BAYESCLI_THREADS", "1")
    sys.meta_path.insert(0, _DeferringFinder())


def repair_environment() -> None:
    """Make good a closed stream or a useless width, and keep libraries' warnings from users."""
    # A closed descriptor would be given to the next file that is opened. Its stand-in for standard
    # output is read-only, so that a result which cannot be printed is still a failed write.
    for name, access in (("stdin", os.O_RDONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, access)
            if name != "stdin":
                setattr(sys, name, os.fdopen(descriptor, "w", errors="backslashreplace"))
    for name in ("COLUMNS", "LINES"):
        if not re.fullmatch("0*[1-9][0-9]{0,4}", os.environ.get(name, "1")):
            del os.environ[name]
    # Files need no backend, and Matplotlib refuses to load under Jupyter's where it is absent.
    os.environ.pop("MPLBACKEND", None)
    if not os.environ.get("BAYESCLI_DEBUG"):
        warnings.simplefilter("ignore")
