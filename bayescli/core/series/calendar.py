"""The steps that a series' times lie on, and the seasons that those suggest."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bayescli.core.arrays import Array, Indices, floats

DAY = 86_400_000  # milliseconds
_WEEK, _YEAR = 7 * DAY, 365.25 * DAY
_THURSDAY = 3  # 1970-01-01, in days after Monday
_SPARSEST = 0.2  # the least share of steps with a value
_UNITS = {"week": _WEEK, "day": DAY, "hour": 3_600_000, "minute": 60_000, "second": 1000}

Unit = Literal["number", "millisecond", "month"]


@dataclass(frozen=True)
class Calendar:
    """Steps of `stride` units from `origin`, where only the `slots` of each `cycle` of them count.

    Working days are five slots of seven. Steps of months fall on `day`, or on the month's last.
    Times are numbers, or for dates, days since 1970.
    """

    unit: Unit
    origin: float
    stride: float
    cycle: int = 1
    slots: tuple[int, ...] = (0,)
    day: float = 0.0

    def times(self, steps: Indices) -> Array:
        """The time of each step."""
        cycles, slot = np.divmod(steps, len(self.slots))
        units = self.origin + self.stride * (cycles * self.cycle + np.array(self.slots)[slot])
        if self.unit != "month":
            return floats(units / DAY if self.unit == "millisecond" else units)
        first, following = (_first_days(units + later) for later in (0, 1))
        return np.minimum(first + self.day, following - 1 + self.day % 1)

    @property
    def step_name(self) -> str:
        """`day`, `working day`, `quarter`; or just `step`."""
        if self.unit == "month":
            return {1: "month", 3: "quarter", 12: "year"}.get(int(self.stride), "step")
        names = {size: name for name, size in _UNITS.items() if self.unit == "millisecond"}
        name = names.get(int(self.stride), "step")
        return f"working {name}" if self.cycle > 1 and name != "step" else name

    def periods(self, count: int) -> list[float]:
        """The seasons of dates, in steps, that `count` steps are enough to learn."""
        if self.unit == "month":
            return [period for period in [12 / self.stride] if 2 <= period <= count - 2]
        density = len(self.slots) / self.cycle / self.stride
        day = DAY / self.stride
        if self.cycle > 1 and day > 1:
            day = len(self.slots) / len({slot // day for slot in self.slots})
        week, year = round(_WEEK * density, 6), _YEAR * density
        # Just short of two years is enough, as two calendar years are.
        cycles = {day: 2, week: 2} | ({year: 1.9} if self.stride >= _UNITS["hour"] else {})
        return [period for period, least in cycles.items() if 2 <= period <= count / least]


def _first_days(months: Array) -> Array:
    return floats(
        months.astype("int64").astype("datetime64[M]").astype("datetime64[D]").astype(int)
    )


def _months(days: Array) -> Array:
    return floats(
        np.floor(days).astype("int64").astype("datetime64[D]").astype("datetime64[M]").astype(int)
    )


def _grid(units: Array, slack: float) -> tuple[float, Indices] | None:
    """The stride and steps of times that lie within `slack` strides of an even grid."""
    gaps = np.diff(units)
    distinct, counts = np.unique(gaps, return_counts=True)
    for guess in (distinct[counts.argmax()], np.sort(gaps)[len(gaps) // 2], distinct[0]):
        strides = np.rint(gaps / guess)
        if strides.min() >= 1 and strides.sum() < len(units) / _SPARSEST + 1000:
            steps, stride = np.append(0, np.cumsum(strides)), (units[-1] - units[0]) / strides.sum()
            drift = units - stride * steps
            if np.ptp(drift) <= slack * stride:
                return float(stride), steps.astype(np.intp)
    return None


def _working_days(calendar: Calendar, steps: Indices) -> tuple[Calendar, Indices]:
    """Drop the slots of the week that never have a row, unless that may be chance."""
    cycle = _WEEK / calendar.stride
    if cycle % 1 or cycle < 2:
        return calendar, steps
    cycles, slot = np.divmod(steps, int(cycle))
    slots = np.unique(slot)
    weekdays = (np.floor(calendar.times(steps)) + _THURSDAY) % 7
    no_weekend = calendar.stride == DAY and len(slots) == 5 and weekdays.max() < 5
    if len(slots) == cycle or len(steps) < (1 if no_weekend else 2) * len(slots):
        return calendar, steps
    kept = replace(calendar, cycle=int(cycle), slots=tuple(slots.tolist()))
    return kept, cycles * len(slots) + np.searchsorted(slots, slot)


def calendar_of(times: Array, dated: bool) -> tuple[Calendar, Indices] | None:
    """The calendar of distinct, sorted times, and the step of each. None if they are uneven."""
    if not dated:
        grid = _grid(times, 0.15)
        return grid and (Calendar("number", times[0], grid[0]), grid[1])
    months = _months(times)
    days = times - _first_days(months)
    monthly = np.diff(months).min() > 0 and np.diff(times).min() >= 25
    if monthly and np.ptp(days) < 5 and (grid := _grid(months, 0)):
        at_ends = (_months(times + 1) > months).all()
        day = 30 + days[-1] % 1 if at_ends else float(np.sort(days)[len(days) // 2])
        return Calendar("month", months[0], grid[0], day=day), grid[1]
    moments = np.rint(times * DAY)
    # A scheduled job starts a little late, and clocks change in spring.
    for unit, slack in ((1, 0), *((size, 0.4) for size in _UNITS.values())):
        ticks = np.rint((moments - moments[0]) / unit)
        if np.ptp(moments / unit - ticks) <= slack or unit == 1:
            grid = _grid(ticks, 0) if np.diff(ticks).min() > 0 else None
            if grid and (unit > 1 or grid[1][-1] * _SPARSEST / 2 < len(times)):
                return _working_days(Calendar("millisecond", moments[0], grid[0] * unit), grid[1])
    return None


def bins(days: Array, every: str) -> tuple[Calendar, Indices]:
    """The calendar of hours, days, weeks from Monday, or months, and the step of each date."""
    if every == "month":
        months = _months(days)
        return Calendar("month", months.min(), 1), (months - months.min()).astype(np.intp)
    size, lead = _UNITS[every], _THURSDAY * DAY * (every == "week")
    places = ((np.rint(days * DAY) + lead) // size).astype(np.intp)
    return Calendar("millisecond", float(places.min() * size - lead), size), places - places.min()
