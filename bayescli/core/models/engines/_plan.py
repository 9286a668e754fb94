"""Which sweeps a model gets."""

import numpy as np

from bayescli.core.arrays import Indices
from bayescli.core.models.engines._normal_sweeps import CollapsedSweep, CrossedSweep, SerialSweep
from bayescli.core.models.engines._sweep import Sweep
from bayescli.core.models.model import Model
from bayescli.core.models.precision import Bands
from bayescli.errors import UsageError

# The work of one factorisation, up to which a further term with levels is taken in whole.
_MOST_WORK, _WORK_PER_ROW = 5e6, 30
_MOST_SERIAL_WIDTH = 1000


def _nested(inner: Indices, outer: Indices) -> bool:
    parents = np.zeros(inner.max() + 1, np.intp)
    parents[inner] = outer
    return bool((parents[inner] == outer).all())


def _has_blocks(model: Model, place: int) -> bool:
    precision, _ = model.terms[place].prior(model.start[None, model.places[place]])
    return not isinstance(precision, Bands)


def _serial_plan(model: Model, sparse: list[int], serial: int) -> Sweep:
    """Correlated errors join the levels of any term, unless each series stays within one."""
    terms, errors = model.terms, model.terms[serial].errors
    assert errors is not None
    whole = (
        p for p in reversed(sparse) if np.ptp(terms[p].row_levels[errors.neighbours], 0).max() == 0
    )
    large = next(whole, None)
    dense = [place for place in range(len(terms)) if place != large]
    if (width := sum(terms[place].size for place in dense)) > _MOST_SERIAL_WIDTH:
        raise UsageError(
            f"Beside ar(), {width:,} effects cut across the series, past the limit of "
            f"{_MOST_SERIAL_WIDTH:,}. Give the series the same groups, as in (1|g) + ar(1|g)."
        )
    return SerialSweep(model, large, dense, serial)


def plan(model: Model) -> list[Sweep]:
    """One sweep if that is cheap, and else one for each large term.

    Taking turns is the collapsed Gibbs sampler of Papaspiliopoulos, Roberts and Zanella (2020),
    whose time grows in step with the rows of a crossed design.
    """
    terms, budget = model.terms, _MOST_WORK + _WORK_PER_ROW * len(model.inputs)
    places = range(len(terms))
    sparse = sorted((p for p in places if terms[p].levels > 1), key=lambda place: terms[place].size)
    dense = [place for place in places if place not in sparse]
    if not model.prior_only and (serial := [place for place in places if terms[place].errors]):
        return [_serial_plan(model, sparse, serial[0])]
    if not sparse:
        return [Sweep(model, None, dense)]
    largest = terms[sparse[-1]]
    for place in sparse[:-1]:
        width = sum(terms[member].size for member in [*dense, place])
        if (largest.size + width) * width**2 > budget:
            break
        # Factors with many parameters each do better apart, unless nesting ties their effects.
        if len(terms[place].columns) == 1 or _nested(largest.row_levels, terms[place].row_levels):
            dense.append(place)
    large = [place for place in reversed(sparse) if place not in dense]
    if model.is_normal and not large[1:] and _has_blocks(model, large[0]):
        return [CollapsedSweep(model, large[0], dense)]
    kind = CrossedSweep if model.is_normal and not model.prior_only and large[1:] else Sweep
    return [kind(model, place, dense) for place in large]
