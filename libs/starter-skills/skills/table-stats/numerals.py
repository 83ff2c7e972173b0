"""Numbers as people write them: 1,234.50, 1.234,50 €, (1 200), 15%."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from grid import Cell, Number

MISSING = re.compile(r"|[-–—?/]+|#?n[/.]?a\.?|nan|null|none|\\N|无", re.IGNORECASE)

CODES = "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|HKD|SGD|INR|KRW|BRL|MXN|SEK|NOK|DKK|PLN|CZK|RUB|ZAR|TRY"
CURRENCY = rf"(?:US|CA?|AU?|NZ|HK|S|R)?\$|[€£¥₹₩₽₺₫₪฿元円]|kr\.?|zł|Kč|{CODES}"
SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "CNY": "¥", "RMB": "¥", "元": "¥"}

# What may stand around the digits. A leading apostrophe is how a spreadsheet keeps a number as text.
FRAME = re.compile(
    rf"'?(?P<before>[-+( ]*(?P<prefix>{CURRENCY})?[-+( ]*)"
    r"(?P<digits>[\d.,](?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?0?\d\d?)?"
    rf"(?P<after>[) ]*(?P<suffix>{CURRENCY}|%)?[-) ]*)"
)


def _digits(mark: str, separators: str) -> re.Pattern[str]:
    # Groups of two before the last group of three are the Indian style: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?P<s>[{separators}])(?:(?:\d{{3}}(?P=s))*|(?:\d\d(?P=s))+)\d{{3}}"
    return re.compile(rf"(?P<whole>{grouped}|\d+|(?=[{mark}]\d))(?:[{mark}](?P<fraction>\d*))?")


DIGITS = {".": _digits(".", ",' "), ",": _digits(",", ".' ")}
# Most cells of most files, which can skip the slow way.
PLAIN = {".": re.compile(r"-?\d+(\.\d+)?"), ",": re.compile(r"-?\d+")}


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and MISSING.fullmatch(cell) is not None


def read_number(cell: Cell, decimal_mark: str) -> Number | None:
    if isinstance(cell, Number):
        return cell
    if PLAIN[decimal_mark].fullmatch(cell):
        return Number(Decimal(cell))
    # NFKC turns full-width digits and the many narrow spaces into plain ones.
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-").replace("’", "'")
    frame = FRAME.fullmatch(text) if len(text) < 100 else None
    digits = frame and DIGITS[decimal_mark].fullmatch(frame["digits"])
    if not frame or not digits:
        return None
    signs = re.sub(r"[^-+()]", "", frame["before"] + frame["after"])
    if signs not in ("", "+", "-", "()"):
        return None
    whole = re.sub(r"\D", "", digits["whole"])
    value = Decimal(f"0{whole}.{digits['fraction'] or ''}{frame['exponent'] or ''}")
    unit = frame["suffix"] or frame["prefix"] or ""
    return Number(-value if signs in ("-", "()") else value, SAME_CURRENCY.get(unit, unit))


@lru_cache(maxsize=4096)
def is_number(cell: Cell) -> bool:
    """With one decimal mark or the other."""
    return any(read_number(cell, mark) for mark in DIGITS)
