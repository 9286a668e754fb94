"""Text into values: numbers, distributions, tables, formulas and saved models."""
