"""Formulas, and the design matrices that they describe. Start with `build_designs`."""

from bayescli.inputs.formulas.building import build_designs
from bayescli.inputs.formulas.coding import Term
from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.expansion import Model, expand
from bayescli.inputs.formulas.parser import parse_formula
from bayescli.inputs.formulas.syntax import Formula, Variable

__all__ = [
    "Design",
    "Formula",
    "Model",
    "Term",
    "Variable",
    "build_designs",
    "expand",
    "parse_formula",
]
