"""Now in `bayescli.inputs.arithmetic`, which can be imported without Polars."""

from bayescli.inputs.arithmetic.parser import Arithmetic, parse_arithmetic

__all__ = ["Arithmetic", "parse_arithmetic"]
