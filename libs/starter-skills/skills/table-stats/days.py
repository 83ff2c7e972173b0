"""Reads a column of dates. One spelling must fit them all, so 14/03/2025 shows how to read 02/11/2025."""

from __future__ import annotations

import re
from datetime import datetime

# A workbook's dates come in this spelling, which sorts as text.
ISO = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?")
DAYS = [
    *(mark.join(order) for mark in "/.-" for order in ("Ymd", "dmY", "mdY")),
    # A short year only as spreadsheets write it: 1.2.10 is more likely a version.
    *("d/m/y", "m/d/y"),
    *("d b Y", "d B Y", "d-b-Y", "d-b-y", "b d, Y", "B d, Y", "Y年m月d日"),
]
TIMES = ["", " H:M", " H:M:S", " I:M p", " I:M:S p"]
FORMATS = [re.sub("[A-Za-z]", r"%\g<0>", day + time) for day in DAYS for time in TIMES]
LOOKS_DATED = re.compile(r"\d[/.-]\d\d?[/.-]\d|\d[ -][A-Za-z]{3,9}[ -]\d|[A-Za-z]{3} \d\d?, \d|\d年\d")


def read_days(texts: list[str]) -> tuple[dict[str, str], str | None]:
    """Each text in ISO 8601 if all of them are dates; or else, if some are, what is in the way."""
    if not texts or not LOOKS_DATED.search(texts[0]):
        return {}, None
    if ISO.fullmatch(texts[0]):
        odd = next((text for text in texts if not ISO.fullmatch(text)), None)
        return ({}, f'"{odd}" is not written like the others') if odd else ({t: t for t in texts}, None)

    readings: set[tuple[str, ...]] = set()
    furthest = 0
    for spelling in FORMATS:
        days: list[str] = []
        try:
            for text in texts:
                days.append(str(datetime.strptime(text, spelling)).removesuffix(" 00:00:00"))
            readings.add(tuple(days))
        except ValueError:
            furthest = max(furthest, len(days))
    if len(readings) == 1:
        return dict(zip(texts, readings.pop())), None
    if readings:
        return {}, f'"{texts[0]}" may have the day or the month first'
    return {}, f'"{texts[furthest]}" is not written like the others' if furthest else None
