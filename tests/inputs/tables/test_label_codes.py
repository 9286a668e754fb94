import numpy as np

from bayescli.inputs.tables.labels import Labels, in_order


def test_dropping_unused_labels_changes_no_row():
    labels = Labels(np.array([3, -1, 1, 3]), ["a", "b", "c", "d"])
    assert labels.in_use().values == ["b", "d"]
    assert labels.in_use().texts() == ["d", None, "b", "d"]


def test_whole_numbers_are_in_the_same_order_with_or_without_a_fraction():
    whole = ["-12", "-2", "0", "00", "007", "7", "10", "9" * 400]
    assert in_order(whole[::-1]) == whole
    assert in_order([*whole[::-1], "-99.5"]) == ["-99.5", *whole]
