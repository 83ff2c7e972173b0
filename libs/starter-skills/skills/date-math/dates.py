"""Dates as people write them."""

from __future__ import annotations

import os
import re
import unicodedata
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

MONTHS = "january february march april may june july august september october november december".split()
DAYS_FROM_TODAY = {
    "today": 0,
    "now": 0,
    "tomorrow": 1,
    "yesterday": -1,
    "今天": 0,
    "明天": 1,
    "后天": 2,
    "昨天": -1,
}
SPELLINGS = [
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?:(?P<year>\d{4}) ?年)? ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]?",
    r"(?P<month>[a-z]{3,})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?(?:,? (?P<year>\d{4}))?",
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?:of )?(?P<month>[a-z]{3,})\.?(?:,?[ -](?P<year>\d{4}))?",
]


def today() -> date:
    """In the user's zone, which the runtime passes in TZ."""
    try:
        return datetime.now(ZoneInfo(os.environ.get("TZ", ""))).date()
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return date.today()


def parse_date(written: str, not_before: date | None = None) -> date:
    """A date with no year is in this one; or, given `not_before`, the next that comes."""
    text = " ".join(unicodedata.normalize("NFKC", written).lower().split())
    if text in DAYS_FROM_TODAY:
        return today() + timedelta(DAYS_FROM_TODAY[text])
    year, month, day = split_date(text)
    first_year = (not_before or today()).year
    # The next 29 February can be eight years away.
    for candidate in [year] if year is not None else range(first_year, first_year + (9 if not_before else 1)):
        try:
            found = date(candidate, month, day)
        except ValueError:
            continue
        if year is not None or not_before is None or found >= not_before:
            return found
    raise ValueError(f'"{written}" is not a day in the calendar.')


def split_date(text: str) -> tuple[int | None, int, int]:
    for spelling in SPELLINGS:
        parts = re.fullmatch(spelling, text)
        if parts and (month := month_number(parts["month"])) is not None:
            return int(parts["year"]) if parts["year"] else None, month, int(parts["day"])

    numeric = re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", text)
    if not numeric:
        raise ValueError(f'"{text}" is not a date that I can read. Write it as YYYY-MM-DD.')
    first, second, year = map(int, numeric.groups())
    if first != second and max(first, second) <= 12:
        raise ValueError(
            f'"{text}" may have the day or the month first. '
            f"Write {year}-{second:02}-{first:02} or {year}-{first:02}-{second:02}."
        )
    return year, min(first, second), max(first, second)


def month_number(month: str) -> int | None:
    if month.isdigit():
        return int(month)
    return next((number for number, name in enumerate(MONTHS, 1) if name.startswith(month)), None)
