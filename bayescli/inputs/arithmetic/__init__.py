"""The arithmetic that formulas, derived quantities and written models share. It loads no Polars."""
