"""Dates and times of day, parsed by Polars."""

import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta, timezone
from functools import cache
from itertools import pairwise, takewhile
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.errors import UsageError
from bayescli.inputs.tables.source import File, Floats, distinct_cells
from bayescli.phrases import quoted

Moments = NDArray[np.datetime64]
_Clocks = tuple[pl.Series, pl.Series]
Precision = Literal["quarter", "month", "week", "day", "time"]

CALENDAR = {
    "weekday": "Mon Tue Wed Thu Fri Sat Sun".split(),  # noqa: SIM905
    "month": "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(),  # noqa: SIM905
}
_DAY = 86_400_000_000  # microseconds
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:$|([T ])[0-9:]{8})")
_SERIAL, _SERIAL_OF_1970 = "%days of a spreadsheet", 25_569
_EPOCH = "1970-01-01 00:00:00"
# In English, Dutch, French, German, Italian, Portuguese and Spanish.
_MONTH_NAMES = {
    "jan": "jan(?:uar[yi]?|vier|v|eiro)?|ene(?:ro)?|gen(?:naio)?|jän(?:ner)?",
    "feb": "feb(?:ruar[yi]?|rero|braio)?|f[eé]v(?:rier|r|ereiro)?",
    "mar": "mar(?:ch|s|zo|ço)?|märz?|mr[zt]|maart",
    "apr": "a[pbv]r(?:ile?)?",
    "may": "ma[yi]o?|mei|mag(?:gio)?",
    "jun": "jun(?:e|io?|ho)?|juin|giu(?:gno)?",
    "jul": "jul(?:y|io?|ho)?|juil(?:let)?|lug(?:lio)?",
    "aug": "aug(?:ust(?:us)?)?|ago(?:sto)?|ao[uû]t?",
    "sep": "se(?:pt?|t)(?:t?i?emb(?:er|re|ro))?",
    "oct": "o[cktu]t(?:[ou]b(?:er|re|ro))?",
    "nov": "nov(?:i?emb(?:er|re|ro))?",
    "dec": "d(?:[eéi]c|ez)(?:i?emb(?:er|re|ro))?",
}
_MONTH = rf"(?:{'|'.join(_MONTH_NAMES.values())})\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* "
_TH = "(?:st|nd|rd|th)"
_QUARTERS = r"[0-9]{4}[- ]?q[1-4]|q[1-4][- /][0-9]{4}"
_WEEKS = r"[0-9]{4}[- ]?w[0-9]{1,2}"
_MONTHS = (
    rf"[0-9]{{4}}(?:[-/]|-?m)[0-9]{{2}}|[0-9]{{1,2}}[-/][0-9]{{4}}"
    rf"|{_MONTH}[- ,]+(?:1[89]|20)[0-9]{{2}}|[0-9]{{4}}[- ]{_MONTH}"
)
# A version like 1.2.10 is no date.
_DAYS = (
    r"[0-9]{4}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{1,2}\.?|[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{4}\.?"
    r"|[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{2}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}"
    rf"|[0-9]{{1,2}}{_TH}?[-/. ]*(?:de )?{_MONTH}[-/, ]*(?:de )?[0-9]{{2,4}}|{_WEEKS}-[1-7]"
    rf"|{_MONTH}[- ][0-9]{{1,2}}{_TH}?[-, ]+[0-9]{{4}}|[0-9]{{4}}[- ]{_MONTH}[- ][0-9]{{1,2}}"
    r"|(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
    r"|[0-9]{4}[年년] ?[0-9]{1,2}[月월] ?[0-9]{1,2}[日일]"
)
_SHAPE = rf"(?i)^(?:{_WEEKDAY})?(?:{_DAYS}|{_WEEKS}|{_MONTHS}|{_QUARTERS})$"
_MAY_BE_A_DATE = re.compile(r"^(?!-?[0-9]*\.[0-9]+$|-?[0-9]{1,7}$)(?=.{6}).*[0-9]{2}")
_DAY_AND_MONTH = re.compile(r"\D*[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.]")
_CLOCK = r"(?:T|,? +(?:at )?|:)[0-9]{1,2}:[0-9]{2}.*$"
# As C and Unix write it, with the year after the time.
_YEAR_LAST = r"^(\w+ \w+) +([0-9]{1,2}) ([0-9:]{8}(?: [A-Z]+| [+-][0-9]{4})?) ([0-9]{4})"
# A name like CST is that of several zones, so its clock is taken as written.
_ZONE = r" ?(?:Z|UTC|[A-Z]{2,3}T|(?:UTC|GMT)?[+-][0-9]{1,2}:?(?:[0-9]{2})?(?: \(.*\))?)$"
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p")
# The formats of a day whose parts stand between single spaces.
_CERTAIN = ("%Y %m %d", "%B %d %Y", "%d %B %Y", "%d %B %y", "%Y %B %d", "%G w%V %u")
_ORDERS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_SHORT_MONTHS = {
    "%b-%y": r"(?P<month>[A-Za-z]{3,9})-(?P<year>[0-9]{2})",
    "%Y%m": r"(?P<year>(?:19|20)[0-9]{2})(?P<month>0[1-9]|1[0-2])",
}
_REWRITES = {
    rf"^{_WEEKDAY}": "",
    rf"([0-9]){_TH}": "$1",
    r"^([0-9]{4})([0-9]{2})([0-9]{2})$": "$1 $2 $3",
    "[日일.]$": "",
    r"(?: de |[-/., 年月년월])+": " ",
    **{f"(^|[ 0-9])(?:{names})([ 0-9]|$)": f"${{1}}{m}$2" for m, names in _MONTH_NAMES.items()},
    r"^([0-9]{4}) ?(?:m|(w))([0-9])": "$1 $2$3",
    r"^(q[1-4]|[0-9]{1,2}|[a-z]{3}) ([0-9]{4})$": "$2 $1",
    **{f" ?q{quarter + 1}": f" {3 * quarter + 1}" for quarter in range(4)},
    r"^([0-9]{4} \w+)$": "$1 1",
}


def to_days(moments: Moments) -> Floats:
    """Days since 1970-01-01, with fractions for the time of day, and NaN for NaT."""
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def to_moments(days: Floats | float) -> Moments:
    """The reverse of `to_days`, to the millisecond."""
    return np.asarray(np.round(np.multiply(days, _DAY // 1000))).astype("datetime64[ms]")


def iso(days: Floats, precision: Precision = "day") -> list[str]:
    """ISO spellings, all alike, and finer than `precision` only where the values need it."""
    moments = to_moments(days).reshape(-1)
    months = moments.astype("datetime64[M]")
    if precision in ("quarter", "month") and (months == moments).all():
        count = months.astype(np.int64)
        if precision == "quarter" and not (count % 3).any():
            return [f"{1970 + month // 12}-Q{month % 12 // 3 + 1}" for month in count.tolist()]
        return list(months.astype(str).tolist())
    if precision == "week" and not ((to_days(moments) + 3) % 7).any():  # all are Mondays
        return pl.Series(moments).dt.strftime("%G-W%V").to_list()
    units = ("s",) if precision == "time" else ("D", "s")
    coarser = (moments.astype(f"datetime64[{unit}]") for unit in units)
    shortest = next((each for each in coarser if (each == moments).all()), moments)
    return list(shortest.astype(str).tolist())


def part_of_dates(part: str, days: Floats) -> pl.Series:
    """Each day's `weekday`, `month` or `year`, as text."""
    dates = pl.Series(np.floor(days), nan_to_null=True).cast(pl.Int32).cast(pl.Date)
    return dates.dt.strftime({"weekday": "%a", "month": "%b", "year": "%Y"}[part])


def calendar_label(part: str, typed: str) -> str:
    """`Fri` for the weekday `friday`, and `Mar` for the month 3."""
    names = CALENDAR.get(part, [])
    if part == "month" and typed.isdecimal() and 1 <= float(typed) <= 12:
        return names[int(typed) - 1]
    return next((name for name in names if typed.title().startswith(name)), typed)


def _strptime(text: pl.Series, formats: Iterable[str]) -> pl.Series:
    """Microseconds by the first format that fits."""
    found = pl.Series([None], dtype=pl.Int64).new_from_index(0, len(text))
    for format in formats:
        if found.null_count() == text.null_count():
            break
        parsed = text.str.to_datetime(format, time_unit="us", strict=False, cache=False)
        moments = parsed.to_physical()
        first, last = (
            np.array(_likely_years(format), str).astype("M8[us]").astype(np.int64).tolist()
        )
        found = found.fill_null(moments.set(~moments.is_between(first, last), None))
    return found


def _likely_years(format: str) -> tuple[int, int]:
    """%Y would take 24 for the year 24, and a format of bare digits any count for a date."""
    if re.fullmatch("(?:%[a-zA-Z])+", format):
        return 1974 if format == "%s" else 1800, 2100
    return 1000, 10_000


def _for_each_distinct(text: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    distinct, places = distinct_cells(text)
    return parse(distinct).gather(places)


def _midnights(days: pl.Series, order: str) -> pl.Series:
    text = days.set(~days.str.contains(_SHAPE), None).str.to_lowercase()
    for pattern, replacement in _REWRITES.items():
        text = text.str.replace_all(pattern, replacement)
    return _strptime(text, (*_CERTAIN, *_ORDERS[order]))


def _times_of_day(clocks: pl.Series) -> pl.Series:
    text = "1970-01-01 " + clocks.str.replace(r"^[^0-9]+", "").str.replace(",", ".", literal=True)
    text = text.set(clocks == "", "1970-01-01 00:00")
    return _strptime(text, (f"%Y-%m-%d {clock}" for clock in _CLOCKS))


def _offsets(zones: pl.Series) -> pl.Series:
    text = zones.str.replace_all(r"^ ?(?:Z|UTC|GMT)?| \(.*", "").str.replace(
        r"^([+-])([0-9])\b", "${1}0$2"
    )
    text = "1970-01-01 00:00" + text.set(text == "", "Z")
    return (0 - _strptime(text, ["%Y-%m-%d %H:%M%#z"])).set(zones == "", None)


def _parse_any(text: pl.Series, order: str, stated: str | None = None) -> _Clocks:
    """Microseconds on the clock as written, and those by which its zone is ahead of UTC."""
    text = text.str.replace_all("[\u00a0\u202f]", " ").str.strip_chars()
    if stated == "%s":  # JavaScript and pandas count milliseconds
        text = text.str.replace(r"^([0-9]{10})(?:[0-9]{3}|\.[0-9]+)$", "$1")
    if not stated:
        text = text.str.replace(_YEAR_LAST, "$1 $2 $4 $3")
    days = text.str.replace(_CLOCK, "")
    rest = text.str.slice(days.str.len_chars())
    clocks = rest.str.replace(_ZONE, "")
    written = _for_each_distinct(days, lambda distinct: _midnights(distinct, order))
    if stated:
        written = _strptime(days, [stated]).fill_null(written)
    written += _for_each_distinct(clocks, _times_of_day)
    offsets = _for_each_distinct(rest.str.slice(clocks.str.len_chars()), _offsets)
    if stated and not re.search("%[:#]*z", stated):
        written = _strptime(text, [stated]).fill_null(written)
    elif stated:
        written = written.fill_null(_strptime(text, [stated]))
    return written, offsets


def _parse(text: pl.Series, order: str, stated: str | None = None) -> _Clocks:
    """As `_parse_any`, but much sooner if all cells are like 2024-03-25 or 2024-03-25 14:30:00."""
    if stated == _SERIAL:
        days = text.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
        seconds = ((days - _SERIAL_OF_1970) * 86400).round().cast(pl.Int64, strict=False)
        moments = (1000 * seconds.set(~days.is_between(1e4, 1e5), None)).cast(pl.Datetime("ms"))
        return _parse(moments.dt.strftime("%F %T").fill_null(text), order)
    first = text.drop_nulls().head(1).str.join("").item()
    if stated or not (shape := _ISO.match(first)):
        return _parse_any(text, order, stated)
    start = text.str.slice(0, 19) if shape[1] and shape[0] != first else text
    written = _strptime(start, [f"%Y-%m-%d{shape[1]}%H:%M:%S" if shape[1] else "%Y-%m-%d"])
    offsets = written.clear(len(written))
    if start is not text:  # a fraction of a second, or a zone
        ends, places = distinct_cells(text.str.slice(19))
        fractions, offsets = (each.gather(places) for each in _parse_any(_EPOCH + ends, order))
        written += fractions
    fits = (start.str.len_bytes() == len(shape[0])).all() and written.count() == text.count()
    return (written, offsets) if fits else _parse_any(text, order)


def _has_shape(cell: str) -> bool:
    if len(cell) >= 80 or not _MAY_BE_A_DATE.search(cell):  # spares most tables the slow patterns
        return False
    cell = re.sub(_YEAR_LAST, r"\1 \2 \4 \3", " ".join(cell.split()))
    # Polars compiles so long a pattern sooner than Python does, and will need it again.
    return bool(_ISO.match(cell) or pl.Series([re.sub(_CLOCK, "", cell)]).str.contains(_SHAPE)[0])


def _precision(cells: Iterable[str], stated: str | None = None) -> Precision:
    cells = [cell.strip() for cell in cells]
    if _ISO.match(cells[0]):
        return "day"
    forms: dict[Precision, str] = {"quarter": _QUARTERS, "month": _MONTHS, "week": _WEEKS}
    for precision, form in forms.items():
        if all(re.fullmatch(form, cell, re.IGNORECASE) for cell in cells):
            return precision
    return "month" if stated and not re.search("%-?[dejsuwaADF]", stated) else "day"


@dataclass(frozen=True)
class DateFormat:
    """How one column writes its dates.

    Times with zones are moved to the zone `offset`, that of the first. It is None for a column of
    midnights, which are days whatever their zones.
    """

    order: str
    stated: str | None
    precision: Precision
    offset: int | None

    def days(self, text: pl.Series, *, as_written: bool = False) -> Floats:
        """Days since 1970, and NaN for any cell that is not a date."""
        distinct, places = distinct_cells(text)
        written, offsets = _parse(distinct, self.order, self.stated)
        if self.offset is not None and not as_written:
            written += (self.offset - offsets).fill_null(0)
        return np.asarray(written.cast(pl.Float64).to_numpy() / _DAY).take(places)

    def iso(self, days: Floats) -> list[str]:
        """ISO spellings as fine as the column's own, and with its zone, unless that is UTC."""
        zone = timezone(timedelta(microseconds=self.offset or 0)).tzname(None).removeprefix("UTC")
        return [moment + zone for moment in iso(days, self.precision)]


@dataclass(frozen=True)
class Period:
    """What a typed date covers, in days since 1970. A time has `end` equal to `start`."""

    start: float
    end: float
    zoned: bool

    def sides(self, days: Floats) -> Floats:
        """-1 for the days before it, 0 for those within it, and 1 for those after it."""
        after = (days >= self.end) & (days > self.start)
        return np.subtract(after, days < self.start, dtype=np.float64)


def _implied_format(column: str, sample: list[str]) -> str | None:
    """`Mar-24` may be a day and `202403` a number, unless the column runs through the months.

    So may `45376`, unless the heading calls it a date and all are in the years 1996 to 2036.
    """
    serials = (re.fullmatch("(?:3[5-9]|4[0-9])[0-9]{3}(?:[.,][0-9]+)?", cell) for cell in sample)
    if re.search(r"(?i)(?:\b|_)(?:date|datum|fecha)$", column) and sample and all(serials):
        return _SERIAL
    for format, form in _SHORT_MONTHS.items():
        found = list(takewhile(bool, map(re.compile(form).fullmatch, sample)))
        if len(found) < 2 or len(found) < len(sample) - 1:
            continue
        parts = [(cell["month"], cell["year"]) for cell in found if cell]
        months, years = (
            sum(a != b for a, b in pairwise(part)) for part in zip(*parts, strict=True)
        )
        if months > years and (format != "%Y%m" or len({month for month, _ in parts}) == 12):
            return format
    return None


def _fitting_orders(sample: list[str], stated: str | None) -> list[str]:
    if not stated and not any(map(_has_shape, sample[:5] + sample[-5:])):
        return []
    orders = _ORDERS if any(map(_DAY_AND_MONTH.match, sample)) else ["dmy"]
    found = {
        order: _parse(pl.Series(sample, dtype=pl.String), order, stated)[0] for order in orders
    }
    most = max(each.count() for each in found.values())
    # Weeks like 2023-W00 are not ISO's, and stay labels.
    if 2 * most <= len(sample) or (most < len(sample) and _precision(sample) == "week"):
        return []
    spans = {
        o: np.ptp(each.drop_nulls().to_numpy()) for o, each in found.items() if each.count() == most
    }
    # A year of two digits seldom comes first, unless that brings the dates closer together.
    return [
        order
        for order in spans
        if order != "ymd" or all(spans[order] < spans[o] for o in spans if o != order)
    ]


class Dates:
    """Judges each column once. `sample` gives a column's cells in the first rows."""

    def __init__(self, file: File, sample: Callable[[str], list[str]], stated: str | None) -> None:
        self._file, self._sample = file, sample
        self._stated = cache(lambda column: stated or _implied_format(column, sample(column)))
        self._orders = cache(lambda column: _fitting_orders(sample(column), self._stated(column)))
        self.readings = cache(self._readings)

    def holds(self, column: str) -> bool:
        """Whether more than half of the column's first values are dates."""
        return not self._file.names.date_part(column) and bool(self._orders(column))

    def _readings(self, column: str) -> list[DateFormat]:
        """The formats that fit a column of dates best, less any that changes nothing."""
        if not self.holds(column):
            raise UsageError(
                f"Column {quoted(column)} of {self._file.name} does not hold dates. If it does, "
                "say how they are written, like --date-format '%Y%m%d'."
            )
        sample, stated = self._sample(column), self._stated(column)
        orders = self._settled_orders(column)
        written, offsets = _parse(pl.Series(sample), orders[0], stated)
        has_times = bool((written % _DAY != 0).any())
        precision = "time" if has_times else _precision(sample, stated)
        offset = next(iter(offsets.drop_nulls()), None) if has_times else None
        return [DateFormat(order, stated, precision, offset) for order in orders]

    def _settled_orders(self, column: str) -> list[str]:
        """Rows further down may show whether the day or the month comes first."""
        stated = self._stated(column) or ""
        order = "".join(re.findall(r"%-?([dmy])", stated.lower().split(" %h")[0]))
        if order in ("dmy", "mdy"):
            return [order]
        orders = self._orders(column)
        if stated or len(orders) == 1:
            return orders[-1:]
        differ = False
        for text in self._file.texts(column):
            found = [_parse(text, order)[0] for order in orders]
            fits = [each.count() for each in found]
            differ |= any(not each.equals(found[0]) for each in found)
            orders = [order for order, fit in zip(orders, fits, strict=True) if fit == max(fits)]
            if len(orders) == 1:
                break
        return orders if differ else orders[:1]

    def format(self, column: str) -> DateFormat:
        """The column's format, or a refusal to guess it."""
        first, *others = readings = self.readings(column)
        if not others:
            return first
        sample = pl.Series(self._sample(column))
        days = np.array([reading.days(sample) for reading in readings])
        index = int(np.argmax(np.ptp(days, axis=0) > 0))
        cell = sample[index].strip()
        choices = (
            f"--date-format {_as_format(cell, reading.order)} for {iso(np.floor(day))[0]}"
            for reading, day in zip(readings, days[:, index], strict=True)
        )
        raise UsageError(
            f"{self._file.name}, column {quoted(column)}: {quoted(cell)} could have the day or "
            f"the month first, and no other cell there says which. Add {', or '.join(choices)}."
        )

    def period(self, column: str, typed: str) -> Period | None:
        """What a date that the user typed stands for: in ISO, or spelt as the column is."""
        format = self.format(column)
        year = bool(re.fullmatch("[0-9]{4}", typed))
        text = pl.Series([f"{typed}-01" if year else typed])
        written, offsets = _parse(text, format.order, None if year else format.stated)
        # Beside ISO dates, nothing says how 3/1/2024 is meant.
        other = _parse(text, "mdy" if format.order == "dmy" else "dmy")[0]
        if not format.stated and not self._shows_order(column):
            if written[0] is not None and other[0] not in (None, written[0]):
                return None
            written = written.fill_null(other)
        if written[0] is None:
            return None
        if offsets[0] is not None and format.offset is not None:
            start = (written[0] - offsets[0] + format.offset) / _DAY
            return Period(start, start, zoned=True)
        start = written[0] / _DAY
        if re.search(_CLOCK, typed) or start % 1:
            return Period(start, start, zoned=False)
        precision = _precision([typed])
        months = 12 if year else {"quarter": 3, "month": 1}.get(precision)
        days = 7 if precision == "week" else 1
        end = (
            to_days(to_moments(start).astype("datetime64[M]") + months) if months else start + days
        )
        return Period(start, float(end), zoned=False)

    def _shows_order(self, column: str) -> bool:
        text = pl.Series(self._sample(column))
        return not _parse(text, "dmy")[0].equals(_parse(text, "mdy")[0])


def _as_format(cell: str, order: str) -> str:
    """The --date-format that reads the day of a cell like 1/2/2024 in this order."""
    letters = iter(order)

    def code(part: re.Match[str]) -> str:
        letter = next(letters, "y")
        return "%Y" if len(part[0]) == 4 else f"%{letter}"

    day = re.sub(r"^\D+", "", re.sub(_CLOCK, "", cell))
    return "'" + shlex.quote(re.sub("[0-9]+", code, day)).strip("'") + "'"
