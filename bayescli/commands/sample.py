"""`bayescli sample`."""

import zlib
from collections.abc import Iterator

import numpy as np

from bayescli.commands.common.densities import density_chart
from bayescli.core.distributions import Draws
from bayescli.figures import Figure
from bayescli.inputs.distributions import read_one_parameter
from bayescli.inputs.sources import Sources
from bayescli.options.distributions import SampleCommand
from bayescli.phrases import counted, number
from bayescli.progress import progress
from bayescli.report import Columns, Report, Rows

_CHUNK = 250_000
_TITLE = "Random draws"


def run(options: SampleCommand, sources: Sources) -> Report:
    distribution = read_one_parameter(options.distribution, "DIST", sources)
    notes: list[str] = []
    # One stream for all distributions would make the draws of two calls rise and fall together.
    seed = zlib.crc32(str(distribution).encode()) if options.seed is None else options.seed

    def chunks() -> Iterator[Columns]:
        rng = np.random.default_rng(seed)
        with progress("Drawing", options.draws) as advance:
            for done in range(0, options.draws, _CHUNK):
                values = distribution.draws(min(_CHUNK, options.draws - done), rng)
                if not (np.isfinite(values).all() or notes):
                    notes.append("Some draws are beyond float range, and are left empty.")
                yield {"value": values}
                advance(len(values))

    def figures() -> list[Figure]:
        first = np.asarray(next(chunks())["value"])
        first = first[np.isfinite(first)]
        drawn = {"draws, smoothed": Draws(first)} if len(first) > 1 else {}
        return [density_chart(_TITLE, "value", {str(distribution): distribution}, drawn)]

    return Report(
        title=_TITLE,
        inputs={"distribution": str(distribution), "draws": options.draws, "seed": seed},
        values={"n": options.draws},
        tables={"draws": Rows(["value"], chunks)},
        main_table="draws",
        meaning=f"These are {counted(options.draws, 'independent draw')} from {distribution}.",
        notes=notes,
        steps=lambda: [
            f"Distribution: {distribution}, with mean {number(distribution.mean)} and standard "
            f"deviation {number(distribution.sd)}.",
            f"Generator: NumPy's PCG64 with the seed {seed}, so a rerun draws the same.",
            f"Precision: the average of {counted(options.draws, 'draw')} has the standard error "
            f"{number(distribution.sd / options.draws**0.5)}.",
        ],
        figures=figures,
    )
