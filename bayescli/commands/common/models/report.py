"""One report for any fitted model."""

from collections.abc import Iterator, Sequence

from bayescli.commands.common import sampled
from bayescli.commands.common.diagnostics import with_diagnostics
from bayescli.commands.common.dispersion import with_dispersion_note
from bayescli.commands.common.models.fitted import Coefficients, Fitted
from bayescli.commands.common.models.steps import interaction_steps
from bayescli.commands.common.models.summaries import (
    Summary,
    clearest,
    coefficient_columns,
    robustness,
    sides,
    slopes,
    taken,
)
from bayescli.commands.common.summaries import asked_about
from bayescli.core.arrays import Array
from bayescli.core.checks.row_totals import CheckedPart
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.figures import Figure
from bayescli.inputs.formulas.frame import Frame
from bayescli.options.common import Command
from bayescli.options.models import FitCommand
from bayescli.phrases import between, percent
from bayescli.report import Report, Rows, input_names

_MOST_COMPARED = 3


def _meaning(frame: Frame, columns: Coefficients, options: Command, followed: bool) -> str:
    """Where each slope's interval lies. A lone intercept is given by its size, if `followed`."""
    level = percent(options.level, 6)
    if not len(columns["term"]):
        return "The model has no slopes."
    if followed and list(columns["term"]) == ["Intercept"]:
        ends = between(columns["lower"][0], columns["upper"][0])
        return f"With {level} probability, the intercept lies {ends}."
    rows = slopes(columns)
    # A level's own curve can stand in for its coefficient, which then says nothing alone.
    by = [column for column in frame.curves_by if column in frame.design.levels]
    rows = taken(rows, [not t.startswith(tuple(f"{c}[" for c in by)) for t in rows["term"]])
    sentences = [f"The {level} credible interval {sides(rows)}."] if len(rows["term"]) else []
    sentences += (
        f"Each level of {column} has its own curve, so compare them with --effect {column}, and "
        "not by their coefficients."
        for column in by
    )
    return " ".join(sentences)


def _references(fitted: Fitted) -> dict[str, str]:
    """The levels that a factor's coefficients are measured from."""
    design = fitted.frame.design
    named = [part for name in design.column_names for part in name.split(":")]
    firsts = [
        (c, levels[0]) for c, levels in design.levels.items() if f"{c}[{levels[0]}]" not in named
    ]
    if not fitted.frame.family.ordered:
        firsts.insert(0, (design.response_name, fitted.frame.ranks[0]))
    return {"reference": ", ".join(f"{c}={level}" for c, level in firsts)} if firsts else {}


def _covariance_table(names: Sequence[str], covariance: Array) -> Rows:
    """A row and a column for each coefficient. `--prior-cov` reads the same layout."""
    headings = input_names(names, ["term"]).values()
    return Rows.of({"term": list(names), **dict(zip(headings, covariance.T, strict=True))})


def _model_text(fitted: Fitted) -> str:
    from bayescli.inputs.saved_models import model_text

    return model_text(fitted.frame, fitted.best.predictive, fitted.table)


def _draws(fitted: Fitted) -> Rows:
    names, values = fitted.best.draws
    length = len(values) if fitted.best.chains is None else fitted.best.chains.values.shape[1]
    return sampled.table_of_draws(names, values, length, len(fitted.posterior.names))


def _figures(fitted: Fitted, columns: Coefficients, options: FitCommand) -> list[Figure]:
    from bayescli.commands.common.models.figures import fit_figures

    return fit_figures(fitted, columns, options)


def _with_row_checks(report: Report, fitted: Fitted) -> Report:
    """`--diagnostics`, with the advice that suits its family."""

    def parts() -> Iterator[CheckedPart]:
        for inputs, outcomes, batch in fitted.rows():
            start = 0
            for checks in fitted.posterior.row_checks(inputs, outcomes, fitted.n):
                part = batch.part(slice(start, start := start + len(checks.fitted)))
                yield CheckedPart(part.rows, checks, part.weights)

    frame = fitted.frame
    alternative = "" if frame.size and frame.family.takes == "se" else frame.family.alternative
    return with_diagnostics(
        report,
        parts,
        fitted.n,
        "" if fitted.model is None else "; bayescli loo refits the worst few",
        alternative and f"; if there is none, try --family {alternative}",
    )


def model_report(fitted: Fitted, options: FitCommand) -> Report:
    """Describe the fit, with all that the options ask of it."""
    frame, posterior, chains = fitted.frame, fitted.posterior, fitted.posterior.chains

    def summarised(posterior: RegressionPosterior) -> Summary:
        return coefficient_columns(posterior.names, posterior.marginals, options)

    columns = summarised(posterior) | fitted.columns
    if chains is not None:
        columns["mcse"] = chains.convergence.mcse[: len(posterior.names)]
    trusted = columns if fitted.corrected is None else summarised(fitted.corrected)
    sentences = [_meaning(frame, trusted, options, bool(fitted.remark)), fitted.remark]
    sizes = {} if chains is None else sampled.sampler_inputs(options, chains)
    positive = frame.design.positive if frame.event is None else frame.event.description
    modelled = "the event" if frame.event else "the outcome that is modelled"
    report = Report(
        title=f"{frame.family.title} regression of {frame.design.response_name}",
        inputs={"formula": options.formula}
        | fitted.inputs
        | sizes
        | asked_about(options)
        | _references(fitted),
        values={"n": fitted.n}
        | ({} if positive is None else {"positive": positive})
        | fitted.values,
        labels={"n": "rows used", "positive": modelled} | sampled.SAMPLER_LABELS | fitted.labels,
        tables={"coefficients": Rows.of(columns, 200 if posterior.names else 0)} | fitted.tables,
        main_table="coefficients",
        meaning=" ".join(filter(None, sentences)),
        doubts=fitted.doubts,
        notes=[*fitted.notes],
        steps=lambda: [*fitted.steps(trusted), *interaction_steps(frame.design)],
        figures=lambda: _figures(fitted, trusted, options),
        robustness=lambda: robustness(
            fitted,
            slopes(trusted),
            lambda other: slopes(summarised(other)),
            clearest(slopes(trusted), _MOST_COMPARED),
        ),
        saved=lambda: _model_text(fitted),
        draws=lambda: _draws(fitted),
    )
    if options.questions:
        from bayescli.commands.common.models.questions import add_answers

        add_answers(report, fitted, options)
    if options.covariance:
        report.tables["covariance"] = _covariance_table(posterior.names, posterior.covariance)
    if options.diagnostics:
        report = _with_row_checks(report, fitted)
    return with_dispersion_note(report, fitted.dispersion)
