"""Now in `bayescli.inputs.arithmetic`, which can be imported without Polars."""

from bayescli.inputs.arithmetic.tokens import Token, Tokens

__all__ = ["Token", "Tokens"]
