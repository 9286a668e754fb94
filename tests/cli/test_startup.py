"""The short cuts in loading leave the libraries as they would have been."""

import subprocess
import sys

_DESCRIBE = """
import polars
from scipy import special
for name in special.__all__:
    found = getattr(special, name)
    print(name, type(found), found.__name__, getattr(found, "__module__", None))
import importlib.metadata
print(importlib.metadata.version("polars"), special.multigammaln(3.5, 2))
"""


def test_tuning_changes_no_special_function():
    plain, tuned = (
        subprocess.check_output([sys.executable, "-c", start + _DESCRIBE], text=True)
        for start in ("", "from bayescli.cli.startup import speed_up; speed_up()")
    )
    assert "betainc <class 'numpy.ufunc'>" in plain
    assert tuned == plain
