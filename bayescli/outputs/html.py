"""A report as HTML that fetches nothing: a whole page, or a part of a notebook's."""

import base64
from importlib.resources import files

import jinja2

from bayescli.outputs.cells import conclusion, one_line, rounded_row, without_controls
from bayescli.outputs.document import MOST_ROWS, PAGE_WIDTH, Document
from bayescli.outputs.layout import layouts
from bayescli.report import QUESTION_TABLES

_NOTEBOOK_ROWS = 30


def as_html(document: Document, whole_page: bool) -> str:
    """The template escapes all text."""
    report, digits = document.report, document.digits
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    tables = sorted(
        layouts(report, digits, PAGE_WIDTH, MOST_ROWS if whole_page else _NOTEBOOK_ROWS),
        # What was asked for leads, and tables that a terminal cuts short come last.
        key=lambda item: (
            item[0] not in QUESTION_TABLES,
            item[1].size > report.tables[item[0]].shown,
        ),
    )
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    page = environment.from_string(template).render(
        document=document,
        whole_page=whole_page,
        title=one_line(report.title),
        conclusion=conclusion(report),
        is_doubtful=any(answer.standing_doubts for answer in report.answers),
        pictures=[(title, base64.b64encode(svg).decode()) for title, svg in document.pictures],
        values=rounded_row(report.values, digits, report.fewest_draws),
        labels=report.labels,
        tables=[(name, t, list(zip(*t.columns.values(), strict=True))) for name, t in tables],
    )
    return without_controls(page)
