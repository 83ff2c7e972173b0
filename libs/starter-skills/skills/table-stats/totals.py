"""Finds the rows that sum up other rows, which would otherwise be counted twice."""

from __future__ import annotations

import re
from decimal import Decimal

from grid import Number, Row, rows_named
from numerals import is_missing, is_number
from table import Table

TOTAL = (
    r"(?:grand |sub[- ]?|sous-)?total[es]?|sum|suma|somme|totaal|(?:zwischen|gesamt)?summe|(?:ins)?gesamt"
    r"|итого|всего|[合总小共總] ?[计計]|汇总|总和|합계"
)
LABEL = re.compile(rf"(?:{TOTAL}|average|mean|平均值?) ?[:：]?", re.IGNORECASE)
# "East total" and "Total (USD)", but also the name of a firm or a product.
LABEL_WITH_MORE = re.compile(rf"(?:{TOTAL})\b.*|.*(?:\b(?:{TOTAL})|[合总小]计|汇总)[:：]?", re.IGNORECASE)


def without_totals(table: Table, numbers: dict[int, Number]) -> tuple[list[Row], list[str]]:
    """The table's other rows, and notes. `numbers` is the column of interest, by row number.

    A label alone is no proof, as a firm may be called Total. It needs a second sign: the value adds up, or
    the row lacks the words that the other rows have.
    """
    if not table.rows:
        return [], []
    usual_words = sorted(len(words_in(row)) for row in table.rows[:200])[min(len(table.rows), 200) // 2]
    everything = sum(number.value for number in numbers.values())
    kept: list[Row] = []
    totals: list[Row] = []
    doubtful: list[Row] = []
    # Of the kept rows: all of them, and those since the last total.
    whole, section = Decimal(0), Decimal(0)

    for row in table.rows:
        number = numbers.get(row.number)
        value = number.value if number else Decimal(0)
        adds_up = value != 0 and any(is_close(value, total) for total in (whole, section, everything - value))
        is_last = row is table.rows[-1]
        texts = [cell for cell in row.cells if isinstance(cell, str) and cell]
        labels = [text for text in texts if LABEL.fullmatch(text) or LABEL_WITH_MORE.fullmatch(text)]
        if labels:
            is_total = (
                adds_up
                or len(words_in(row)) < usual_words
                or (usual_words <= 1 and LABEL.fullmatch(labels[0]) is not None and (is_last or bool(totals)))
            )
            doubtful += [] if is_total else [row]
        else:
            is_sum = is_last and adds_up and len(kept) > 1
            is_total = is_sum and usual_words > 0 and not words_in(row)
            doubtful += [row] if is_sum and usual_words == 0 and len(kept) > 2 else []

        if is_total or (number and number.is_total):
            totals.append(row)
            section = Decimal(0)
        else:
            kept.append(row)
            whole, section = whole + value, section + value

    left_out = {row.number for row in totals}
    doubtful = [row for row in doubtful if row.number not in left_out]
    notes = [f"Left out as a total of other rows: {rows_named(totals)}."] if totals else []
    return kept, notes + ([f"Counted, but may be a total: {rows_named(doubtful)}."] if doubtful else [])


def words_in(row: Row) -> list[str]:
    return [cell for cell in row.cells if isinstance(cell, str) and not (is_missing(cell) or is_number(cell))]


def is_close(value: Decimal, total: Decimal | int) -> bool:
    """A total of rounded figures may be off by a cent or so."""
    return abs(value - total) <= min(Decimal("0.02"), abs(value) / 1000)
