"""From a table and a design to the rows that the Laplace approximation takes."""

from bayescli.core.glm import GlmData
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Table


def glm_data(frame: Frame, table: Table) -> GlmData:
    """Read the rows once.

    The result's `centres` and `scales` apply to the design's working matrix, and fits come out in
    the typed columns' units.
    """
    design, rows = frame.design, frame.batches(table)
    return GlmData.of_batches(
        frame.family.name,
        ((inputs.fixed, outcomes.y, outcomes.size) for inputs, outcomes, _ in rows),
        design.column_names,
        intercept=design.has_intercept,
        basis=design.to_reported,
    )
