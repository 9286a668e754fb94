"""`bayescli cluster`."""

from collections.abc import Mapping

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.clustering.partition import (
    CHAINS,
    CONCENTRATION,
    Partition,
    best_partition,
    default_draws,
    informative_columns,
    rounding_step,
    sampled_rows,
    variation_of_information,
)
from bayescli.errors import InputError, UsageError
from bayescli.figures import Chart, Series
from bayescli.inputs.sources import Sources
from bayescli.options.cluster import Cluster
from bayescli.phrases import counted, listed, number, percent, quoted
from bayescli.progress import progress
from bayescli.report import Doubt, PriorCase, Report, Robustness, Rows

_MOST_COLUMNS, _MOST_CELLS, _MOST_POINTS, _MOST_COLOURS = 30, 10**9, 3000, 10
_SURE, _MOST_DISAGREEMENT = 0.9, 0.2


def _fit(
    rows: Array, counts: Array, draws: int, seed: int, concentration: float = CONCENTRATION
) -> Partition:
    rng = np.random.default_rng(seed)
    with progress("Sampling", draws) as advance:
        return best_partition(rows, counts, draws, rng, concentration, advance)


def _conclusion(fit: Partition) -> str:
    sizes = fit.sizes
    if len(sizes) == 1:
        return f"The {sizes[0]:,} rows form one cluster: nothing shows several kinds of row."
    each = listed((f"{size:,}" for size in sizes), most=8)
    sentence = (
        f"The rows form {len(sizes)} clusters, of {each} rows. "
        f"{percent(fit.average(fit.probabilities >= _SURE))} of the rows are in theirs with at "
        f"least {percent(_SURE)} probability."
    )
    if fit.peaks < len(sizes):
        sentence += (
            f" But they make only {counted(fit.peaks, 'peak')}: clusters with no gap between them "
            "may be one kind of row that is not normal. If a column is skewed, take its logarithm."
        )
    return sentence


def _steps(columns: Mapping[str, Array], fit: Partition, draws: int) -> list[str]:
    steps = {name: rounding_step(values) for name, values in columns.items()}
    rounded = listed(f"{name} to {number(step)}" for name, step in steps.items() if step)
    return [
        f"Likelihood: each row of {listed(columns)} comes from one of any number of normal "
        "distributions, each with its own mean and covariance."
        + (f" Values are taken as rounded: {rounded}." if rounded else ""),
        f"Prior: a Dirichlet process with concentration {CONCENTRATION}. On standardised columns, "
        "each cluster is normal-inverse-Wishart, and their usual size and distance are learnt too.",
        f"Posterior: {CHAINS} Markov chains move rows, and split and merge clusters. Of their "
        f"{draws:,} partitions, the one nearest to the others by variation of information names "
        "the clusters.",
        "Members: each draw's clusters are matched to those, and a row goes where it was most "
        "often. That share is its probability, on average "
        f"{percent(fit.average(fit.probabilities))}.",
        f"Conclusion: {_conclusion(fit)}",
    ]


def _figure(columns: Mapping[str, Array], fit: Partition) -> Chart:
    """The two columns that part the clusters best, or the only one against the probability."""
    sizes = np.bincount(fit.labels)
    best = sorted(columns, key=lambda name: fit.share_between(columns[name]))[-2:]
    axes = [(name, columns[name]) for name in columns if name in best]
    (x_label, x), (y_label, y), *_ = *axes, ("probability of its cluster", fit.probabilities)
    series = []
    for cluster in range(min(len(sizes), _MOST_COLOURS)):
        last = cluster == _MOST_COLOURS - 1 < len(sizes) - 1
        rows = np.flatnonzero(fit.labels >= cluster if last else fit.labels == cluster)
        rows = rows[:: 1 + len(x) // _MOST_POINTS]
        series.append(
            Series("others" if last else f"cluster {cluster + 1}", x[rows], y[rows], "points")
        )
    return Chart(
        f"{fit.sizes.sum():,} rows in {counted(len(sizes), 'cluster')}", x_label, y_label, series
    )


def _robustness(rows: Array, given: Partition, draws: int, seed: int) -> Robustness:
    cases = []
    for name, factor in {"as given": 1.0, "narrower": 0.25, "wider": 4.0}.items():
        concentration = factor * CONCENTRATION
        fit = given if factor == 1 else _fit(rows, given.counts, draws, seed, concentration)
        k, distance = len(fit.sizes), variation_of_information(fit.labels, given.labels, fit.counts)
        values = {"k": k, "distance": distance}
        conclusion = f"the rows form {counted(k, 'cluster')}"
        cases.append(PriorCase(name, f"concentration {number(concentration)}", values, conclusion))
    return Robustness(cases)


def run(options: Cluster, sources: Sources) -> Report:
    table = sources.table()
    typed = [options.columns] if table.has(options.columns) else options.columns.split(",")
    names = list(dict.fromkeys(table.column(name, "--columns") for name in typed))
    if len(names) > _MOST_COLUMNS:
        raise UsageError(f"--columns names {len(names)} columns. Give at most {_MOST_COLUMNS}.")
    batch = table.read(numbers=names, weighted=True)
    sampled = sampled_rows(batch.weights)
    if batch.count < (least := len(names) + 2):
        raise InputError(
            f"{counted(batch.count, 'row')} cannot show clusters. Give {least} or more."
        )
    draws = options.draws or default_draws(batch.count)
    if draws * len(sampled) > _MOST_CELLS:
        raise InputError(
            f"Rows times --draws may be at most {_MOST_CELLS:,}. Give fewer draws, or choose rows "
            "with --where."
        )
    rows = np.column_stack([batch.in_range(name) for name in names])
    kept = informative_columns(rows[sampled])
    if not kept:
        raise InputError(
            f"Every row has the same {listed(map(quoted, names))}. Name other --columns."
        )
    columns, rows = {names[place]: floats(rows[:, place]) for place in kept}, rows[:, kept]
    notes = [
        f"Column {quoted(name)} is constant or follows from the others, so it plays no part."
        for name in names
        if name not in columns
    ]
    if len(sampled) < batch.count:
        notes.append(
            f"The clusters were found in an even sample of {len(sampled):,} of the "
            f"{batch.count:,} rows, so a very rare kind of row may not have one of its own."
        )
    fit = _fit(rows, batch.weights, draws, options.seed)
    sizes, doubts = fit.sizes, []
    if fit.disagreement > _MOST_DISAGREEMENT:
        message = (
            "The chains settled on different partitions, so the rows have no clear clusters of "
            "normal shape, or the search was too short."
        )
        doubts.append(Doubt("sampling", message, {"draws": str(min(5 * draws, 10**5))}))
    clusters = {"number": np.arange(1, len(sizes) + 1), "n": sizes, "share": sizes / batch.count}
    clusters |= {
        f"mean_{n}": np.bincount(fit.labels, batch.numbers[n] * fit.counts) / sizes for n in names
    }
    rows_table = {"row": batch.rows, "cluster": fit.labels + 1, "probability": fit.probabilities}
    return Report(
        title=f"Clusters among {counted(batch.count, 'row')}",
        inputs={"columns": names},
        values={"k": len(sizes), "peaks": fit.peaks},
        labels={"k": "clusters in the best partition", "peaks": "clusters that a gap sets apart"},
        tables={"clusters": Rows.of(clusters), "members": Rows.of(rows_table, shown=0)},
        main_table="clusters",
        meaning=_conclusion(fit),
        notes=notes,
        doubts=doubts,
        bounds={"clusters.share": (0, 1)},
        effective_draws=draws,
        steps=lambda: _steps(columns, fit, draws),
        figures=lambda: [_figure(columns, fit)],
        robustness=lambda: _robustness(rows, fit, draws, options.seed),
    )
