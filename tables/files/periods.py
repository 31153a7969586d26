"""Calendar time: dates as people spell them, and how many generations lie between them."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd
from dateutil.parser import parse
from dateutil.relativedelta import relativedelta

from ...model.errors import InputError
from .numerals import read_numbers
from .sheets import refuse_cells

YEAR = 365.2425
UNIT_DAYS = {"year": YEAR, "quarter": YEAR / 4, "month": YEAR / 12, "week": 7.0, "day": 1.0}
_TIME_OF_DAY = r"(?i),?[T ]\d\d?:\d\d[\d:.]*( ?[AP]M)?( ?(Z|UTC|GMT|[+-][\d:]+))*"
_DECIMAL_YEAR = re.compile(r"((?:1[5-9]|2[01])\d\d)(?:[.,](\d+))?")
_MONTHS_LONG = {r"\d{4}": 12, r".*[Qq][1-4].*": 3, r"\d{4}[M/-]?\d\d?|(\d\d?|\D+)\W\d{4}": 1}
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([./-])\s?(\d{1,2})\2\s?(\d{4}|\d{2})(?!\d)")


def period_days(period: str | float) -> float:
    """The length of '18 months', 'quarter' or '2y'. A bare number is in years."""
    spelt = str(period).strip().lower().replace("decade", "10 years")
    parts = re.fullmatch(r"(\d*\.?\d+)?[\s-]*([a-z]*?)s?", spelt)
    if parts and any(parts.groups()):
        units = [days for unit, days in UNIT_DAYS.items() if unit.startswith(parts[2])]
        if units and (days := float(parts[1] or 1) * units[0]) >= 1:
            return days
    raise InputError(f"period '{period}' is not a length of time such as '1 year' or '18 months'")


def day_first(labels: list[str]) -> bool | None:
    """Whether 01/02/2024 is in February, if any label settles it. Dotted dates are day first."""
    orders = set()
    for parts in filter(None, map(_DAY_AND_MONTH.match, labels)):
        if int(parts[1]) > 12 or parts[2] == ".":
            orders.add(True)
        elif int(parts[3]) > 12:
            orders.add(False)
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=100_000)
def read_date(label: str, days_first: bool | None = None) -> date:
    """The first day of the year, quarter, month or day that `label` names, or ValueError."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", label):
        return date.fromisoformat(label)
    if year := re.fullmatch(r"(\d)[,.' \u00a0\u202f]?(\d{3})(?:[.,]0+)?", label):
        return date(int(year[1] + year[2]), 1, 1)
    if quarter := re.fullmatch(r"(?i)(\d{4})?[\s/-]*Q([1-4])[\s/-]*(?(1)|(\d{4}))", label):
        return date(int(quarter[1] or quarter[3]), 3 * int(quarter[2]) - 2, 1)
    if month := re.fullmatch(r"((?:1[5-9]|2[01])\d\d)(?:[./M-](\d\d?)|(\d\d))", label):
        return date(int(month[1]), int(month[2] or month[3]), 1)
    if compact := re.fullmatch(r"((?:19|20)\d{6})(?:[T_-]?(?:\d\d){1,3})?", label):
        return date.fromisoformat(compact[1])  # 202402011200: as Unix time, 1976 or past 2030
    if re.fullmatch(r"\d{10}|\d{12,13}", label):  # Unix time, in seconds or milliseconds
        return date(1970, 1, 1) + timedelta(seconds=int(label[:-3] if len(label) > 10 else label))
    if re.fullmatch(r"[2-6]\d{4}(\.\d+)?", label):  # a spreadsheet's count of days
        return date(1899, 12, 30) + timedelta(days=float(label))
    if parts := _DAY_AND_MONTH.match(label):
        if days_first is None and int(parts[1]) != int(parts[3]):
            raise ValueError("could have the day or the month first: write it as 2024-02-01")
        if len(parts[4]) == 2:
            raise ValueError("needs its year in four digits")
    elif not re.search(r"\d{4}", label):
        raise ValueError("is not a date with its year in four digits, such as 2024-02-01")
    swap = bool(parts and days_first)
    return parse(label, default=datetime(1, 1, 1), dayfirst=swap, ignoretz=True).date()


def as_labels(cells: pd.Series) -> pd.Series:
    """Cells as text, with 3.0 as '3' and a date without its midnight."""
    text = cells.astype("str").str.removesuffix(" 00:00:00")
    return text.str.removesuffix(".0") if pd.api.types.is_float_dtype(cells) else text


def read_generations(name: str, cells: pd.Series) -> pd.Series:
    """A column that counts generations."""
    generations = read_numbers(name, cells, whole=True)
    refuse_cells(name, cells, ~(generations >= 0), "is not a generation: count them from 0")
    return generations


def _decimal_years(labels: list[str]) -> bool | None:
    """Whether 2020.5 is the middle of the year and not May, or None if it may be either."""
    found = [parts for label in labels if (parts := _DECIMAL_YEAR.fullmatch(label))]
    fractions = {parts[2] or "0" for parts in found}
    if not all(1 <= int(fraction) <= 12 and len(fraction) < 3 for fraction in fractions):
        return True
    short, padded = (any(re.fullmatch(form, f) for f in fractions) for form in (r"\d", r"0\d"))
    return None if short and (padded or fractions.isdisjoint({"10", "11", "12"})) else False


def parse_days(cells: pd.Series) -> tuple[pd.Series, str]:
    """Each cell's day or NaN, and why the first that has none was not read."""
    places, labels = pd.factorize(as_labels(cells))
    labels = pd.Index(labels, dtype="str").str.replace(_TIME_OF_DAY, "", regex=True)
    plain = labels.where(labels.str.fullmatch(r"\d{4}-\d\d-\d\d"))  # the commonest, all at once
    elapsed = pd.to_datetime(plain, format="%Y-%m-%d", errors="coerce") - pd.Timestamp(0)
    days = np.append(elapsed.days + date(1970, 1, 1).toordinal(), np.nan)
    others = {at: labels[at] for at in np.flatnonzero(elapsed.isna()).tolist()}
    faults = {-1: "needs a date"}
    order, decimal = day_first([*others.values()]), _decimal_years([*others.values()])
    for at, label in others.items():
        try:
            if (year := _DECIMAL_YEAR.fullmatch(label)) and decimal is None:
                faults[at] = "could be a month or a part of a year: write it as 2024-05"
            elif year and decimal:
                start = date(int(year[1]), 1, 1).toordinal()
                days[at] = start + int(float(f"0.{year[2] or 0}") * 365)
            else:
                days[at] = read_date(label, order).toordinal()
        except (ValueError, OverflowError) as error:
            ours = "year in four" in str(error) or "month first" in str(error)
            usual = "is not a date such as 2024, 2024-02 or 2024-02-01"
            faults[at] = str(error) if ours else usual
    unread = places[np.isnan(days[places])]
    return pd.Series(days[places], cells.index), faults[unread[0]] if len(unread) else ""


def read_days(name: str, cells: pd.Series) -> pd.Series:
    """Each cell's date as a count of days, as `date.toordinal` gives it."""
    days, why = parse_days(cells)
    if why:
        refuse_cells(name, as_labels(cells), days.isna(), why)
    return days.astype(np.int64)


def day_span(low: str, high: str) -> tuple[float, float] | None:
    """From the first day of one period to the last of another, if both are dates or empty."""
    ends = parse_days(pd.Series([low or "1500", high or "9000"], dtype="str"))[0].to_numpy()
    if np.isnan(ends).any():
        return None
    months = next((n for form, n in _MONTHS_LONG.items() if re.fullmatch(form, high)), 0)
    after = date.fromordinal(int(ends[1])) + relativedelta(months=months, days=int(not months))
    return ends[0], after.toordinal() - 1


def count_generations(
    days: pd.Series, series: list[pd.Series], period: str | float | None
) -> tuple[pd.Series, list[str]]:
    """Generations since the first date, and what was assumed to count them."""
    notes = []
    if period is None:
        gaps = days.sort_values().groupby(series).diff()
        least = min(gaps[gaps > 0], default=YEAR)  # the longest unit that keeps such dates apart
        period = next(unit for unit, length in UNIT_DAYS.items() if least >= 0.85 * length)
        notes.append(f"One {period} is taken as one generation. Declare another with --period.")
    elapsed = (days - days.min()) / period_days(period)
    generations = np.floor(elapsed + 0.5)
    if (abs(elapsed - generations) > 0.15).any():
        notes.append("Dates that fall between generations are moved to the nearest one.")
    return generations, notes
