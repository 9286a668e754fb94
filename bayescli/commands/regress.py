"""`bayescli regress`."""

from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.models.regression import fit_regression, frame_of
from bayescli.commands.common.models.report import model_report
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regress
from bayescli.report import Report


def run(options: Regress, sources: Sources) -> Report:
    [formula] = parsed_formulas(options, [options.formula])
    frame = frame_of(formula, options.family, options, sources)
    return model_report(fit_regression(frame, options, sources), options)
