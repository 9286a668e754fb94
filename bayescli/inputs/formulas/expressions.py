"""Now in `bayescli.inputs.arithmetic`, which can be imported without Polars."""

from bayescli.inputs.arithmetic.expressions import FUNCTIONS, NAME, Expression

__all__ = ["FUNCTIONS", "NAME", "Expression"]
