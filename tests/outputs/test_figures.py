"""What the two renderers make of a figure's numbers."""

import io
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure as Canvas
from pytest import approx

from bayescli.figures import Chart, Forest, Interval, Means, Series
from bayescli.outputs import pictures
from bayescli.outputs.canvas import picture
from bayescli.outputs.fonts import fonts_for
from bayescli.outputs.text_plots import text_plots

META = Forest(
    *("Trials", "effect", ["a", "b"], [1, 3], [0.5, 2], [2, 4]),
    reference=0,
    reference_label="no effect",
    pooled=Interval("pooled", 2, 1, 3),
    prediction=Interval("new", 2, -1, 5),
)
DOSES = Means(
    *("Means", "diet", "weight", ["A", "B"], [[1, 2], [3, 4]], [[0, 1], [2, 3]], [[2, 4], [6, 8]]),
    within=["low", "high"],
)


def drawn(figure):
    axes = Canvas().subplots()
    pictures.draw(axes, figure, 7.5)
    return axes


def texts(artists):
    return [artist.get_text() for artist in artists]


def sketched(figure):
    return text_plots([figure], io.StringIO()).splitlines()


def test_a_forest_has_a_named_line_a_diamond_and_a_prediction():
    axes = drawn(META)
    assert texts(axes.get_yticklabels()) == ["a", "b", "pooled", "new"]
    assert texts(axes.get_legend().get_texts()) == ["estimate", "no effect"]
    rows, points, prediction = axes.collections
    assert [list(points.get_offsets()[:, 0]), list(axes.lines[0].get_xdata())] == [[1, 3], [0, 0]]
    assert list(axes.patches[0].get_xy()[:4, 0]) == [1, 2, 3, 2]
    bars = [list(bar[:, 0]) for lines in (rows, prediction) for bar in lines.get_segments()]
    assert bars == [[0.5, 2], [2, 4], [-1, 5]]


def test_a_sketched_forest_puts_marks_in_proportion(monkeypatch):
    monkeypatch.setenv("COLUMNS", "71")  # ten columns to the unit
    a, b, pooled, new, _, key = (line[9:] for line in sketched(META)[2:8])
    assert [row.index("o") for row in (a, b, pooled, new)] == [20, 40, 30, 30]
    assert (pooled.index("|"), pooled.index("="), len(pooled), len(new)) == (10, 20, 41, 61)
    assert key.endswith("| no effect")


def test_many_rows_are_ordered_and_keep_their_own_labels():
    values = np.random.default_rng(1).permutation(300)
    forest = Forest("Many", "effect", list(map(str, values)), values, values - 1, values + 1)
    axes = drawn(forest)
    assert list(axes.collections[1].get_offsets()[:, 0]) == list(range(299, -1, -1))
    assert texts(axes.get_yticklabels()) == [f"{299 - y:.0f}" for y in axes.get_yticks()]
    rows = [line.split()[0] for line in sketched(forest)[2:42]]
    assert (rows[0], rows[-1]) == ("299", "0")


def test_each_curve_has_its_band_in_its_colour():
    series = [
        Series("a", [0, 1], [1, 2], lower=[0, 1], upper=[2, 3]),
        Series("b", [0, 1], [9, 5], "steps", [8, 4], [10, 6]),
    ]
    axes = drawn(Chart("Curves", "x", "y", series, reference=3))
    a, b, reference = axes.lines
    for line, band in zip((a, b), axes.collections, strict=True):
        assert band.get_facecolor()[0, :3] == approx(to_rgb(line.get_color()))
    assert a.get_color() != b.get_color()
    assert b.get_drawstyle() == "steps-post"
    assert axes.collections[1].get_paths()[0].contains_point((0.9, 9))
    assert list(reference.get_ydata()) == [3, 3]


def test_replicates_share_one_entry():
    series = [Series("copies", [0, 1], np.arange(60).reshape(30, 2), "replicates")]
    chart = Chart("Check", "x", "y", [*series, Series("data", [0, 1], [5, 9])])
    axes = drawn(chart)
    assert list(axes.lines[29].get_ydata()) == [58, 59]
    assert texts(axes.get_legend().get_texts()) == ["copies", "data"]
    assert sketched(chart)[-2:] == ["  * data", "  . copies"]


@pytest.mark.parametrize(
    ("x", "whole"), [(range(1, 15), True), ([1, 2, 3], True), ([1, 1.5, 3], False), ([0, 1], False)]
)
def test_counted_steps_have_whole_ticks(x, whole):
    ticks = drawn(Chart("Days", "day", "y", [Series("a", list(x), list(x))])).get_xticks()
    assert all(tick % 1 == 0 for tick in ticks) == whole


def test_means_stand_side_by_side():
    axes = drawn(DOSES)
    low, high = axes.lines
    assert (list(low.get_ydata()), list(high.get_ydata())) == ([1, 2], [3, 4])
    assert low.get_xdata()[0] < 0 < high.get_xdata()[0] < low.get_xdata()[1]
    assert [list(bar[:, 1]) for bar in axes.collections[1].get_segments()] == [[2, 6], [3, 8]]
    rows = {line[:10].strip(): line.rindex("o") for line in sketched(DOSES)[2:6]}
    assert sorted(rows, key=rows.get) == ["A | low", "B | low", "A | high", "B | high"]


def test_a_sketched_axis_does_not_round_its_ticks():
    chart = Chart("Survival", "time", "share", [Series("a", [0, 7], [1, 0.005])])
    ticks = [line.rpartition("│")[2].strip() for line in sketched(chart) if "│" in line]
    assert list(filter(None, ticks)) == ["1.0", "0.5"]


def test_nothing_finite_is_said_and_not_drawn():
    chart = Chart("Empty", "x", "y", [Series("a", [np.nan, np.inf], [1, 2])])
    assert "too large or too small" in sketched(chart)[-1]


@pytest.mark.parametrize("height", [1.0, -1e15, 1e-20])
def test_a_curve_that_varies_by_rounding_alone_is_level(height):
    ys = [height, np.nextafter(height, 0), height]
    lines = sketched(Chart("Level", "x", "y", [Series("a", [1, 2, 3], ys)]))
    assert sum("*" in line for line in lines) == 1


def test_the_users_matplotlib_settings_change_nothing(cli, tmp_path):
    (tmp_path / "rc").write_text("text.usetex: True\nlines.linewidth: 9\nfont.family: Absent\n")
    line = ["monty-hall", "-q", "--plot-file"]
    settings = {"MPLBACKEND": "not_installed", "MATPLOTLIBRC": str(tmp_path / "rc")}
    done = subprocess.run(
        [sys.executable, "-m", "bayescli", *line, "theirs.svg"],
        env=os.environ | settings,
        capture_output=True,
    )
    cli([*line, "ours.svg"])
    assert done.stderr == b""
    assert (tmp_path / "theirs.svg").read_bytes() == (tmp_path / "ours.svg").read_bytes()


def test_a_long_forest_keeps_each_interval_with_its_point():
    estimates = np.random.default_rng(1).permutation(200).astype(float)
    labels = [f"g{estimate:.0f}" for estimate in estimates]
    axes = drawn(Forest("Long", "x", labels, estimates, estimates - 1, 2 * estimates + 3))
    bars, points = axes.collections
    for ((lower, row), (upper, _)), (x, y) in zip(
        bars.get_segments(), points.get_offsets(), strict=True
    ):
        assert (lower, upper, row, x) == (x - 1, 2 * x + 3, y, 199 - y)
    assert texts(axes.get_yticklabels()) == [f"g{199 - y:.0f}" for y in axes.get_yticks()]


def test_marks_show_weights_and_verdicts():
    forest = Forest("F", "x", "abc", [1, 2, 3], [0, 1, 2], [2, 3, 4], weights=[1, 4, 2])
    sizes = drawn(forest).collections[1].get_sizes()
    assert sizes / sizes[0] == pytest.approx([1, 4, 2])
    axes = drawn(replace(forest, verdicts=["better", "worse", "better"]))
    assert texts(axes.get_legend().get_texts()) == ["better", "worse"]
    assert axes.collections[3].get_offsets().compressed().tolist() == [2, 1]


def test_days_are_labelled_as_dates():
    chart = Chart("T", "day", "y", [Series("a", [19723, 19900, 20088], [1, 2, 3])], dates=True)
    axes = drawn(chart)
    axes.figure.draw_without_rendering()
    assert {"2024", "Jul"} <= set(texts(axes.get_xticklabels()))
    assert "2024-" in "".join(sketched(chart))


def test_text_gets_a_font_that_has_it_or_a_note():
    # DejaVu lacks this letter, which Matplotlib's STIX has.
    families, missing = fonts_for("\U0001d49c ok", ["DejaVu Serif"])
    assert (families[0], len(families), missing) == ("DejaVu Serif", 2, "")
    unwritable = [replace(META, title="\U0010fffd")]
    assert "No installed font" in picture(unwritable, "png")[1]
    svg, note = picture(unwritable, "svg")
    assert ("\U0010fffd</text>" in svg.decode(), note) == (True, "")
