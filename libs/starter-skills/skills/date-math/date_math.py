from __future__ import annotations

from datetime import date
from typing import Any

from dates import parse_date, today
from spans import business_days_between, calendar_distance, move


def run(args: dict[str, Any], context: dict[str, Any]) -> dict[str, Any]:
    start = parse_date(args.get("date") or "today")
    day, working = start, start.isoformat()
    for key, word, direction in (("add", "plus", 1), ("subtract", "minus", -1)):
        if args.get(key):
            day = move(day, args[key], direction)
            working += f" {word} {args[key]}"
    if args.get("until"):
        return distance(day, parse_date(args["until"], not_before=day))
    return {
        "date": day.isoformat(),
        "weekday": f"{day:%A}",
        "iso_week": day.isocalendar().week,
        "days_from_today": (day - today()).days,
        "summary": f"{working} is {day:%A}, {day.day} {day:%B} {day.year}.",
    }


def distance(start: date, end: date) -> dict[str, Any]:
    first, last = sorted([start, end])
    sign = 1 if end >= start else -1
    days, business_days = (last - first).days, business_days_between(first, last)
    return {
        "from": start.isoformat(),
        "to": end.isoformat(),
        "days": sign * days,
        "business_days": sign * business_days,
        "calendar": calendar_distance(first, last),
        "summary": f"{end} is {days:,} {'day' if days == 1 else 'days'} {'after' if sign > 0 else 'before'} "
        f"{start} ({business_days:,} counting only Monday to Friday).",
    }
