"""`bayescli regress`."""

from bayescli.commands.common.models.regression import fit_regression, frame_of
from bayescli.commands.common.models.report import model_report
from bayescli.inputs.formulas import parse_formula
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regress
from bayescli.report import Report


def run(options: Regress, sources: Sources) -> Report:
    frame = frame_of(parse_formula(options.formula), options.family, options, sources)
    return model_report(fit_regression(frame, options, sources), options)
