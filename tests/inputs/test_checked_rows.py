"""The sample of a long table that checks are made on."""

import numpy as np

from bayescli.inputs.checked_rows import CheckedRows
from bayescli.inputs.tables import Batch


def test_a_row_sample_is_spread_runs_whatever_the_batches():
    def kept(step):
        checked, pieces = CheckedRows(), np.split(np.arange(100_000), range(step, 100_000, step))
        list(checked.watched([Batch({}, {}, {}, rows, rows, None, None) for rows in pieces], 50))
        return checked.batch.rows

    rows = kept(777)
    assert rows.tolist() == kept(100_000).tolist()
    assert 1000 < len(rows) <= 2120
    assert (rows[-1] > 90_000, (np.diff(rows) == 1).mean() > 0.95) == (True, True)
