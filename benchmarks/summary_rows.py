"""How often ordinary tables are refused for summary rows, and how often real summaries are missed.

    python benchmarks/summary_rows.py [TABLES | FOLDER]

The tables are synthetic: 1 to 6 columns of many kinds, with or without labels. Given a folder of
real CSV files instead, it lists those that are refused or lose a row.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from bayescli.errors import UsageError
from bayescli.inputs.tables import ReadSettings, open_table

SIZES = {"3 to 5 rows": (3, 6), "6 to 20 rows": (6, 21), "21 to 200 rows": (21, 201)}
STATISTICS = {"Razem": np.sum, "Średnia": np.mean, "Median": np.median, "": np.sum}


def made_up(rng, size):
    """Labels, or None, and columns of numbers."""
    kinds = [
        lambda: rng.normal(50, 10, size).round(rng.integers(3)),
        lambda: rng.normal(0, 1, size).round(2),
        lambda: rng.poisson(rng.choice([0.5, 3, 40]), size),
        lambda: rng.integers(1, 6, size),
        lambda: rng.integers(0, 2, size),
        lambda: rng.lognormal(4, 1.5, size).round(rng.choice([0, 2])),
        lambda: np.sort(rng.pareto(1, size) * 100)[:: rng.choice([1, -1])].round(),
        lambda: rng.integers(1, 20, size) * 50,
    ]
    columns = [kinds[kind]() for kind in rng.integers(len(kinds), size=rng.integers(1, 7))]
    labels = [None, [f"p{row}" for row in range(size)], rng.choice(["a", "b"], size).tolist()]
    return labels[rng.integers(3)], np.column_stack(columns)


def rows_read(path, labels, values):
    """None if the table is refused."""
    lines = [[f"x{place}" for place in range(values.shape[1])]]
    lines += [[f"{value:.12g}" for value in row] for row in values]
    if labels:
        lines = [[label, *line] for label, line in zip(["id", *labels], lines, strict=True)]
    path.write_text("".join(",".join(line) + "\n" for line in lines))
    try:
        with open_table(str(path), ReadSettings(), []) as table:
            return table.read(numbers=["x0"]).size
    except UsageError:
        return None


def main(tables):
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, sizes in SIZES.items():
            refused = lost = tried = 0
            missed = dict.fromkeys(STATISTICS, 0)
            for _ in range(tables):
                labels, values = made_up(rng, rng.integers(*sizes))
                read = rows_read(path, labels, values)
                refused, lost = refused + (read is None), lost + (read not in (None, len(values)))
                if labels and tried < tables / 10:
                    tried += 1
                    for label, statistic in STATISTICS.items():
                        more = np.vstack([values, statistic(values, axis=0).round(3)])
                        missed[label] += rows_read(path, [*labels, label], more) == len(more)
            print(f"{name}: of {tables} ordinary tables, {refused} refused and {lost} lost a row;")
            print(f"  of {tried} with a further row of each label, read as data: {missed}")


def list_real(folder):
    paths, listed = sorted(folder.glob("*.csv")), 0
    for path in paths:
        notes = []
        try:
            with open_table(str(path), ReadSettings(), notes):
                said = [note for note in notes if note.startswith("Left out")]
        except UsageError as error:
            said = [str(error)]
        listed += bool(said)
        for line in said:
            print(line)
    print(f"{listed} of {len(paths)} tables were refused or had rows left out.")


if __name__ == "__main__":
    argument = sys.argv[1] if sys.argv[1:] else "2000"
    if argument.isdigit():
        main(int(argument))
    else:
        list_real(Path(argument))
