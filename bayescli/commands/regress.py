"""`bayescli regress`."""

from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.models.checking import checked
from bayescli.commands.common.models.regression import fit_regression, frame_of
from bayescli.commands.common.models.report import model_report
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regress
from bayescli.report import Report


def run(options: Regress, sources: Sources) -> Report:
    [formula] = parsed_formulas(options, [options.formula])
    frame = frame_of(formula, options.family, options, sources)
    fitted = fit_regression(frame, options, sources)
    plain = fitted.is_linear and not options.given & {"family", "prior", "sigma"}
    return model_report(checked(fitted, options.formula, options, plain), options)
