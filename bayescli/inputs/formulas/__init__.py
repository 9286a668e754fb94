"""Formulas, and what they read of a table. Start with `build_frames`, in `building.py`."""

from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.expansion import ExpandedFormula, expand
from bayescli.inputs.formulas.parser import parse_formula
from bayescli.inputs.formulas.syntax import Formula, Variable

__all__ = ["Design", "ExpandedFormula", "Formula", "Variable", "expand", "parse_formula"]
