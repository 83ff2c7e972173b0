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
# These count only under one of the above, as Max may be a person.
FOLLOWS_LABEL = re.compile(r"(?:min|max|minimum|maximum|median|count|最[大小]值)[:：]?", re.IGNORECASE)
# "East total" and "Total (USD)", but also the name of a firm or a product.
LABEL_WITH_MORE = re.compile(rf"(?:{TOTAL})\b.*|.*(?:\b(?:{TOTAL})|[合总小]计|汇总)[:：]?", re.IGNORECASE)


def without_totals(table: Table, numbers: dict[int, Number]) -> tuple[list[Row], list[str]]:
    """The table's other rows, and notes. `numbers` is the column of interest, by row number.

    A label alone is no proof, as a firm may be called Total. It needs a second sign: the value adds up, the
    row lacks the words that the other rows have, or it ends a table whose rows have no other words.
    """
    if not table.rows:
        return [], []
    usual_words = sorted(len(words_in(row)) for row in table.rows[:200])[min(len(table.rows), 200) // 2]
    everything = sum(number.value for number in numbers.values())
    footer = start_of_footer(table.rows)
    kept: list[Row] = []
    totals: list[Row] = []
    doubtful: list[Row] = []
    # Of the kept rows: all of them, and those since the last total.
    whole, section = Decimal(0), Decimal(0)

    for row in table.rows:
        number = numbers.get(row.number)
        value = number.value if number else Decimal(0)
        adds_up = value != 0 and (is_close(value, whole) or is_close(value, section))
        is_last = row is table.rows[-1]
        words = words_in(row)
        is_sparse = len(words) < usual_words
        if row.number >= footer and (is_sparse or usual_words <= 1):
            is_total = True
        elif has_label(words, LABEL):
            is_total = adds_up or is_sparse or (value != 0 and is_close(value, everything - value))
            doubtful += [] if is_total else [row]
        elif has_label(words, LABEL_WITH_MORE):
            is_total = adds_up or is_sparse
            doubtful += [] if is_total else [row]
        else:
            is_sum = is_last and adds_up and len(kept) > 1
            is_total = is_sum and usual_words > 0 and not words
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


def start_of_footer(rows: list[Row]) -> int:
    """The number of the first of the summary rows that end a table, or one past the last row."""
    start = rows[-1].number + 1
    for row in reversed(rows):
        if has_label(words_in(row), LABEL):
            start = row.number
        elif not has_label(words_in(row), FOLLOWS_LABEL):
            break
    return start


def has_label(words: list[str], label: re.Pattern[str]) -> bool:
    return any(map(label.fullmatch, words))


def words_in(row: Row) -> list[str]:
    return [cell for cell in row.cells if isinstance(cell, str) and not (is_missing(cell) or is_number(cell))]


def is_close(value: Decimal, total: Decimal | int) -> bool:
    """A total of rounded figures may be off by a cent or so."""
    return abs(value - total) <= min(Decimal("0.02"), abs(value) / 1000)
