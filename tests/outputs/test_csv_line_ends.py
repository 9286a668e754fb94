import csv
import io

import pytest

from bayescli.outputs import machine
from bayescli.report import Rows


@pytest.mark.parametrize("bulk_cells", [1, machine.BULK_CELLS])
@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_a_carriage_return_stays_in_its_cell(monkeypatch, bulk_cells, delimiter):
    monkeypatch.setattr(machine, "BULK_CELLS", bulk_cells)
    cells = ["a\r=2+2", "\r=2+2", "=1\r", "end\r\n", "\r", "plain"]
    text = "".join(machine.as_csv(Rows.of({"n": range(6), "x\r=y": cells}), delimiter))
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    guarded = ["x\r=y", "a\r=2+2", "'\r=2+2", "'=1\r", "end\r\n", "\r", "plain"]
    assert [cell for _, cell in rows] == guarded
    assert text.endswith(f"\n5{delimiter}plain\n")
