"""Settings for a short-lived process. Together they take about two fifths off a one-liner."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

# SciPy touches every name in NumPy as it loads, which imports these without using them.
_RARELY_USED = ("numpy.f2py", "numpy.testing", "numpy.ma")


class _DeferringFinder:
    """Has the rarely used modules load when something in them is first asked for."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, _: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _RARELY_USED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def tune() -> None:
    """Call before NumPy is imported."""
    # Imports make many objects and no garbage.
    gc.set_threshold(500_000)
    # Idle OpenBLAS threads otherwise spin, on cores that Polars or the imports could use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    sys.meta_path.insert(0, _DeferringFinder())
