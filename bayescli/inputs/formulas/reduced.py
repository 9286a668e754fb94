"""The rows of a model with fixed terms alone, reduced to what its engine needs."""

import mmap
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.linear import LeastSquares, Summary, least_squares, refined
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.model import Model
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.rows import defined_values
from bayescli.inputs.tables import Table


def _mapped_matrix(rows: int, columns: int) -> Array:
    """Takes memory only as it is filled, and gives it back when freed, as the heap may not."""
    pages = mmap.mmap(-1, 8 * rows * columns + 1, access=mmap.ACCESS_COPY)
    return np.ndarray((rows, columns), buffer=pages, order="F")


@dataclass(frozen=True)
class RegressionRows:
    """Each form is read from the table when it is first needed."""

    frame: Frame
    table: Table

    @cached_property
    def _without_offsets(self) -> Frame:
        design, response = self.frame.design, self.frame.design.model.response
        if not self.frame.offsets:
            return self.frame
        for offset in self.frame.offsets:
            response = replace(response, expression=Expression("-", (response.expression, offset)))
        design = replace(design, model=replace(design.model, response=response))
        return replace(self.frame, design=design, offsets=())

    @property
    def design(self) -> Design:
        """With any offsets taken off the response."""
        return self._without_offsets.design

    @cached_property
    def summary(self) -> Summary:
        """For a linear model: a small factor, from one pass in flat memory."""
        summary = Summary.empty(self.design.basis)
        for rows in self._without_offsets.matrices(self.table):
            summary = summary.including(*rows)
        return summary

    @cached_property
    def least_squares(self) -> LeastSquares:
        """With further passes only if it is ill-conditioned. Collinear columns have none."""
        design, response = self.design, self.design.model.response.expression
        return refined(
            least_squares(self.summary),
            lambda: (
                (design.exact_columns(batch), defined_values(response, batch), batch.counts)
                for batch in self._without_offsets.pieces(self.table)
            ),
            design.exactly_reported,
        )

    @cached_property
    def model(self) -> Model:
        """For a family without auxiliaries, under flat priors. Copied batches are freed."""
        parts, responses, design = [], [], self.frame.design
        for inputs, rows, _ in self.frame.batches(self.table):
            parts.append(_mapped_matrix(*inputs.fixed.shape))
            parts[-1][:] = inputs.fixed
            responses.append(rows)
        end = sum(map(len, parts))
        matrix = _mapped_matrix(end, len(design.column_names))
        while parts:
            part = parts.pop()
            matrix[end - len(part) : end] = part
            end -= len(part)
        outcomes = Outcomes.joined(responses)
        return Model.plain(outcomes, matrix, design.column_names, design.to_reported)
