"""Groups, running totals, tests on rows and weights."""

import numpy as np
import pytest

from bayescli.errors import UsageError
from bayescli.inputs.tables import source


def values(table, column="x"):
    return table.read(numbers=[column]).numbers[column].tolist()


@pytest.mark.usefixtures("any_batch_size")
def test_groups_of_several_columns(load):
    table = load("a,b,x\nv,10,1\nu,9,2\nv,9,3\nv,10,4\n,9,5\nu,,6\n")
    groups = dict(table.groups("a", "b"))
    assert [(key, values(group)) for key, group in groups.items()] == [
        (("u", "9"), [2]),
        (("v", "9"), [3]),
        (("v", "10"), [1, 4]),
    ]
    assert groups["u", "9"].column(None, "--column") == "x"
    assert values(groups["v", "10"], "b") == [10, 10]
    assert table.notes == ["Dropped 2 of 6 rows with a missing value in 'a' or 'b'."]


@pytest.mark.parametrize("cells", [2, 40, 10**6])
def test_cumulative_tables_hold_all_rows_so_far(load, monkeypatch, cells):
    monkeypatch.setattr(source, "BATCH_CELLS", cells)
    days = np.random.default_rng(1).integers(1, 15, 40)
    table = load("day,x\n" + "".join(f"{day},{row}\n" for row, day in enumerate(days)))
    found = [(int(day), sorted(values(part))) for day, part in table.cumulative("day")]
    assert found == [(day, np.flatnonzero(days <= day).tolist()) for day in np.unique(days)]


@pytest.mark.parametrize(
    "labels",
    [
        ["-1", "2.5", "10"],
        ["2023-12-31", "2024-01-02", "2024-01-10"],
        ["2024-01-01T12:00+05:00", "2024-01-01T09:00Z"],
        ["31/12/2023", "2/1/2024", "1/2/2024"],
        ["12/31/2023", "1/2/2024", "2/1/2024"],
        ["3/1/2024", "3/2/2024", "3/10/2024"],
        ["30.11.2023", "01.02.2024"],
        ["Dec 31, 2023", "Apr 1, 2024"],
        ["December 2023", "April 2024"],
        ["week 9", "week 10"],
        ["2023-Q4", "2024-Q1"],
    ],
)
def test_cumulative_order(load, labels):
    table = load("day;x\n" + "".join(f"{label};1\n" for label in reversed(labels)))
    assert [label for label, _ in table.cumulative("day")] == labels


@pytest.mark.parametrize(
    "labels", [["1/2/2024", "2/1/2024"], ["Dec", "Jan"], ["Q4 2023", "Q1 2024"], ["Mon", "Fri"]]
)
def test_dates_without_one_order_are_refused(load, labels):
    table = load("day,x\n" + "".join(f"{label},1\n" for label in labels))
    with pytest.raises(UsageError, match="like 2024-03-31"):
        next(table.cumulative("day"))
