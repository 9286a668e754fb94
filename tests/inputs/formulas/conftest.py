from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from bayescli.inputs.tables import ReadSettings, open_table


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    numbers = {name: rng.uniform(1, 5, 60).round(3) for name in ("y", "a", "b", "c")}
    return pd.DataFrame(numbers | {"g": ["q", "p", "r"] * 20, "h": ["v", "u"] * 30})


@pytest.fixture
def table_of(tmp_path):
    """Opens a frame, or the text of a CSV file, as a table."""
    with ExitStack() as stack:

        def opened(data):
            path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
            path.write_text(data if isinstance(data, str) else data.to_csv(index=False), "utf-8")
            return stack.enter_context(open_table(str(path), ReadSettings(), []))

        yield opened
