"""SPSS and Stata files: their value labels, and their many ways to count time."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import IO, Any

import polars as pl

from bayescli.inputs.tables.cells import is_number
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import File, missing_extra
from bayescli.inputs.tables.typed import faults_of_file, typed_file
from bayescli.phrases import listed, number, quoted

_SPSS_EPOCH, _STATA_EPOCH = datetime(1582, 10, 14), datetime(1960, 1, 1)


def _as_time(cells: pl.Series, format: str) -> pl.Series:
    """What numbers mean under a display format. Durations are seconds, and stay so."""
    count = pl.lit(cells.cast(pl.Float64))
    whole = count.floor().cast(pl.Int64, strict=False)

    def since(epoch: datetime, microseconds: float) -> pl.Expr:
        return epoch + (count * microseconds).round().cast(pl.Duration("us"), strict=False)

    def month(per_year: int) -> pl.Expr:
        return pl.date(1960 + whole // per_year, whole % per_year * (12 // per_year) + 1, 1)

    meanings = {
        "DATETIME|YMDHMS": since(_SPSS_EPOCH, 1e6),
        "[AEJS]?DATE|QYR|MOYR|WKYR": since(_SPSS_EPOCH, 1e6).dt.date(),
        "%-?t[cC][Hh][^DdNnY]*$": count / 1000,
        "%-?t[cC]": since(_STATA_EPOCH, 1e3),
        "%-?t?d": since(_STATA_EPOCH, 86400e6).dt.date(),
        "%-?tw": pl.date(1960 + whole // 52, 1, 1) + pl.duration(weeks=whole % 52),
        "%-?tm": month(12).dt.strftime("%Y-%m"),
        "%-?tq": pl.format("{}-Q{}", 1960 + whole // 4, whole % 4 + 1),
        "%-?th": month(2).dt.strftime("%Y-%m"),
    }
    meaning = next((m for pattern, m in meanings.items() if re.match(pattern, format)), None)
    return cells if meaning is None else pl.select(meaning.alias(cells.name)).to_series()


def _labels_by_value(
    values: list[Any], labels: Mapping[Any, str], missing: str | None
) -> dict[Any, str]:
    """The text of each value, less those that --missing names by code or by label."""
    absent = {text.strip().lower() for text in (missing or "").split(",")}
    texts = {}
    for value in values:
        code = value if isinstance(value, str) else number(value, 17)
        if not absent & {code.lower(), labels.get(value, code).strip().lower()}:
            texts[value] = labels.get(value) or code
    return texts


def _codes_remark(column: str, labelled: Mapping[Any, str]) -> str:
    """Codes for no answer are the first or the last, so a long list shows its ends."""
    meanings = [f"{number(value)} is {quoted(label)}" for value, label in labelled.items()]
    return (
        f"Column {quoted(column)} is read as numbers, of which "
        f"{listed(meanings[:3] + meanings[3:][-3:])}. "
        "Name any code that stands for no answer with --missing."
    )


def open_survey(file: IO[bytes], name: str, form: str, settings: ReadSettings) -> File:
    """An SPSS or Stata file. A column comes as its value labels if most values have one."""
    try:
        import pyreadstat
    except ImportError as error:
        raise missing_extra(name, "stats") from error
    read: Any = pyreadstat.read_sav if form == "SPSS" else pyreadstat.read_dta
    file.seek(0)
    with faults_of_file(
        name, form, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError
    ):
        frame, about = read(
            file,
            output_format="polars",
            encoding=settings.encoding,
            disable_datetime_conversion=True,
        )
        formats = about.original_variable_types
        timed = (c for c in frame if re.match("%-?[td]|.*(DATE|YR|HMS)", formats[c.name] or ""))
        frame = frame.with_columns(
            _as_time(c, formats[c.name]) for c in timed if c.dtype.is_numeric()
        )
    # pyreadstat widens Stata's usual type, whose 0.1 would then be above 0.1.
    stored = about.readstat_variable_types
    narrow = (c for c in frame.columns if stored[c] == "float" and frame[c].dtype.is_float())
    frame = frame.cast(dict.fromkeys(narrow, pl.Float32))
    taken = {heading.casefold() for heading in frame.columns}
    remarks, codes = {}, {}
    for heading, labels in about.variable_value_labels.items():
        cells = frame[heading]
        values = cells.drop_nulls().unique().sort().to_list()
        texts = _labels_by_value(values, labels, settings.missing)
        words = cells.replace_strict(texts, default=None, return_dtype=pl.String)
        coded = heading
        if 2 * sum(value in labels for value in values) > len(values):
            frame, coded = frame.with_columns(words), f"{heading}_code"
            # Labels that are all numbers are the values themselves.
            if coded.casefold() in taken or all(map(is_number, texts.values())):
                continue
        if not cells.dtype.is_numeric():
            continue
        frame = frame.with_columns(pl.when(words.is_not_null()).then(cells).alias(coded))
        if coded != heading:
            codes[heading] = coded
        if labelled := {value: text for value, text in texts.items() if value in labels}:
            remarks[coded] = _codes_remark(coded, labelled)
    table = typed_file(frame.lazy(), name, form)
    column_of = dict(zip(frame.columns, table.names.columns, strict=True))
    table.remarks = {column_of[heading]: remark for heading, remark in remarks.items()}
    table.codes = {column_of[heading]: column_of[coded] for heading, coded in codes.items()}
    return table
