"""From a table and a design to the rows that the Laplace approximation takes."""

from bayescli.core.glm import FAMILIES, GlmData
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Table


def glm_data(design: Design, table: Table, family: str, size: str | None = None) -> GlmData:
    """Read the rows once. `size` names the column of trials or of exposures.

    The result's `centres` and `scales` apply to the design's working matrix, and fits come out in
    the typed columns' units.
    """
    rows = Frame(design, FAMILIES[family], size=size).batches(table)
    return GlmData.of_batches(
        family,
        ((inputs.fixed, outcomes.y, outcomes.size) for inputs, outcomes, _ in rows),
        design.column_names,
        intercept=design.has_intercept,
        basis=design.to_reported,
    )
