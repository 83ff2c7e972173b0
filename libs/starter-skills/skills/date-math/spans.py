"""Lengths of time, and moving a date by them. Business days are Monday to Friday, holidays or not."""

from __future__ import annotations

import calendar
import re
from collections import Counter
from datetime import date, timedelta

# Each spelling, with the unit that it is counted in and how many of those it is.
UNITS = [
    (r"(?:business|working|work|week) ?days?|个?工作日", "business days", 1),
    (r"days?|d|天|日", "days", 1),
    (r"weeks?|w|周|个?星期", "days", 7),
    (r"months?|个?月", "months", 1),
    (r"years?|y|年", "months", 12),
]
PART = re.compile(rf"(\d+) ?({'|'.join(spelling for spelling, _, _ in UNITS)})(?![a-z])")


def move(start: date, span: str, direction: int) -> date:
    """Months first, then days, then business days. `direction` is 1 or -1."""
    text = span.strip().lower()
    sign = -direction if text.startswith("-") else direction
    text = text.lstrip("+- ")
    text += " days" if text.isdigit() else ""
    parts = PART.findall(text)
    if not parts or not re.fullmatch(r"(?:[ ,零]|and)*", PART.sub("", text)):
        raise ValueError(
            f'"{span}" is not a length that I can read. Use whole days, weeks, months, years or business '
            'days, such as "1 month 3 days".'
        )
    amounts: Counter[str] = Counter()
    for count, written in parts:
        unit, size = next((unit, size) for spelling, unit, size in UNITS if re.fullmatch(spelling, written))
        amounts[unit] += sign * int(count) * size
    try:
        moved = add_months(start, amounts["months"]) + timedelta(amounts["days"])
        return add_business_days(moved, amounts["business days"])
    except (OverflowError, ValueError) as error:
        raise ValueError("The result is outside the years 1 to 9999.") from error


def add_months(start: date, months: int) -> date:
    """A day that the month lacks becomes its last: a month after 31 January is the end of February."""
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    return date(year, month + 1, min(start.day, calendar.monthrange(year, month + 1)[1]))


def add_business_days(start: date, count: int) -> date:
    if count == 0:
        return start
    step = timedelta(1 if count > 0 else -1)
    # At least one day is stepped, so that a start on a weekend still ends on a business day.
    weeks, left = divmod(abs(count) - 1, 5)
    day = start + step * 7 * weeks
    for _ in range(left + 1):
        day += step
        while day.weekday() >= 5:
            day += step
    return day


def business_days_between(first: date, last: date) -> int:
    """Those after `first`, up to and including `last`."""
    weeks, left = divmod((last - first).days, 7)
    return weeks * 5 + sum((first.weekday() + ahead) % 7 < 5 for ahead in range(1, left + 1))


def calendar_distance(first: date, last: date) -> dict[str, int]:
    months = (last.year - first.year) * 12 + last.month - first.month
    months -= add_months(first, months) > last
    return {"years": months // 12, "months": months % 12, "days": (last - add_months(first, months)).days}
