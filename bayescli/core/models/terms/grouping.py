"""Effects that vary over the levels of a factor, as in `(x|g)`."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.parameters import Covariance, Parameter
from bayescli.core.models.precision import BlockDiagonal, Diagonal, Precision
from bayescli.core.models.terms.base import Covariates, Declaration, FormulaTerm
from bayescli.core.scales import column_scales
from bayescli.errors import InputError

FAR = 8.0  # sds of a column from zero, as calendar years are


@dataclass(frozen=True, eq=False, kw_only=True)
class Grouping(FormulaTerm):
    """Each level's effects are normal, with a covariance for each set of columns."""

    blocks: tuple[Covariance, ...]

    @classmethod
    def of(cls, declared: Declaration, read: Covariates, rows: Outcomes, scale: float) -> Self:
        factor, prefix, columns = declared.name, declared.prefix, read.columns
        if declared.levels < 2:
            raise InputError(
                f"{factor} has only one level in the rows used, so it makes no groups. "
                "Take its term out of the formula."
            )
        means, sds = column_scales(columns, rows.repeats)
        blocks, start = [], 0
        for names in declared.columns:
            end = start + len(names)
            parameters = [
                Parameter.sd(f"sd({prefix}{name}|{factor})", scale / sd)
                for name, sd in zip(names, sds[start:end], strict=True)
            ]
            parameters += [
                Parameter(f"cor({prefix}{a},{prefix}{b}|{factor})", None, 0.0, -1.0, 1.0)
                for a, b in combinations(names, 2)
            ]
            uncentring = np.eye(len(names))
            if (columns[start] == 1).all():
                uncentring[0, 1:] = -means[start + 1 : end]
            # A prior on intercepts so far from the data would force the slopes to be all alike.
            far = (abs(uncentring[0, 1:]) > FAR * sds[start + 1 : end]).any()
            centring = uncentring if far else None
            blocks.append(Covariance(tuple(parameters), width=len(names), uncentring=centring))
            start = end
        return cls(
            declared=declared,
            columns=columns,
            blocks=tuple(blocks),
            codes=read.codes,
            levels=declared.levels,
        )

    @property
    def column_names(self) -> list[str]:
        """What varies, like `Intercept` and `x`."""
        return [name for names in self.declared.columns for name in names]

    def _factored(self, theta: Array) -> tuple[Array, Array]:
        """A square root of one level's covariance, and the second result of `prior`."""
        root = np.zeros((len(theta), len(self.columns), len(self.columns)))
        total, column, coordinate = np.zeros(len(theta)), 0, 0
        for block in self.blocks:
            at, count = slice(column, column + block.width), len(block.parameters)
            _, log_prior, root[:, at, at], log_determinant = block.factored(
                theta[:, coordinate : coordinate + count]
            )
            total += log_prior - self.levels * log_determinant
            column, coordinate = at.stop, coordinate + count
        return root, total

    def population(self, theta: Array) -> Array:
        return self._factored(theta)[0]

    def prior(self, theta: Array) -> tuple[Precision, Array]:
        root, total = self._factored(theta)
        if len(self.columns) == 1:
            return Diagonal(root[:, 0] ** -2.0), total
        inverse = np.linalg.inv(root)
        return BlockDiagonal(inverse.mT @ inverse), total

    def explanation(self, target: str) -> str:
        return (
            f"Groups: each of the {self.levels:,} levels of {self.declared.name} adds its own "
            f"{' and '.join(self.column_names)} to {target}. These are normal about zero with a "
            "spread that is learnt from all the levels, so one with few rows is drawn towards the "
            "rest."
        )

    def summary(self, medians: Mapping[str, str], target: str) -> str:
        factor, prefix = self.declared.name, self.declared.prefix
        clauses = (
            f"{'the intercept' if prefix + column == 'Intercept' else prefix + column} has an sd "
            f"of {medians[f'sd({prefix}{column}|{factor})']}"
            for column in self.column_names
        )
        return f"across the {self.levels:,} levels of {factor}, {' and '.join(clauses)}"
