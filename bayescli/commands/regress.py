"""`bayescli regress`."""

from dataclasses import replace

from bayescli.commands.common.doubts import Refit
from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.models.checking import checked, disagreement
from bayescli.commands.common.models.regression import (
    fills_empty_cells,
    fit_regression,
    response_of,
)
from bayescli.commands.common.models.report import model_report
from bayescli.inputs.formulas.building import build_frames
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regress
from bayescli.report import Report


def run(options: Regress, sources: Sources) -> Report:
    def frame_for(text: str) -> Frame:
        model = parsed_formulas(options, [text])[0], response_of(options, options.family)
        references, filled = dict(options.reference), fills_empty_cells(options)
        return build_frames([model], sources.table(), references, fill_empty_cells=filled)[0]

    formula, frame, repair = options.formula, frame_for(options.formula), None
    plain = not options.given & {"family", "prior", "sigma", "prior_only"}
    if plain and options.se and not (frame.readers or options.accepts("heterogeneity")):
        repair = disagreement(frame, sources.table())
    if repair is not None:
        frame = frame_for(formula := Refit(formula).adding("(1|row)").formula)
    fitted = fit_regression(frame, options, sources)
    fitted = replace(fitted, doubts=[repair] if repair else [])
    return model_report(checked(fitted, formula, options, plain and fitted.is_linear), options)
