"""Reads one column of a table as numbers, or says why it cannot be."""

from __future__ import annotations

import re

from grid import Cell, Number, Row, few, rows_named, text_of
from numerals import is_missing, is_number, read_number
from table import Table
from workbook import UNCALCULATED

OTHER_MARK = {".": ",", ",": "."}


def read_numbers(
    table: Table, column: int, decimal_mark: str | None, skip_text: bool
) -> tuple[dict[int, Number], list[str]]:
    """The column's numbers by row number, and notes on what was assumed or left out."""
    name = table.names[column]
    rows = [row for row in table.rows if not is_missing(row.at(column))]
    mark, notes = (decimal_mark, []) if decimal_mark else find_decimal_mark(table, column)

    numbers: dict[int, Number] = {}
    texts: list[Row] = []
    for row in rows:
        number = read_number(row.at(column), mark)
        if number:
            numbers[row.number] = number
        else:
            texts.append(row)
    if texts and not skip_text:
        raise ValueError(not_a_number(name, texts, column))
    if texts:
        notes.append(f'Left out, as "{name}" is not a number there: {rows_named(texts)}.')

    units = sorted({number.unit for number in numbers.values()} - {""})
    if len(units) > 1:
        raise ValueError(f'"{name}" mixes {few(units)}, which cannot be added. Convert them to one first.')
    # Beside "15%", 0.2 may be 20% or 0.2%.
    bare = [row for row in rows if (n := numbers.get(row.number)) and n.value and not n.unit]
    if units == ["%"] and bare:
        raise ValueError(f'"{name}" holds percentages, but there is no % in {rows_named(bare)}. Add it.')
    return numbers, notes


def not_a_number(name: str, rows: list[Row], column: int) -> str:
    cell = text_of(rows[0].at(column))
    if cell == UNCALCULATED:
        return (
            f'"{name}" has formulas with no saved result in {rows_named(rows)}. '
            "Open the workbook in a spreadsheet and save it again."
        )
    return (
        f'"{name}" is not a number in {rows_named(rows)}, such as "{cell[:40]}". '
        'Correct that, or pass "skip_text": true to leave such rows out.'
    )


def find_decimal_mark(table: Table, column: int) -> tuple[str, list[str]]:
    """The column's own values decide; then those of the other columns; then the file's separator."""
    name = table.names[column]
    proofs = marks_proven([row.at(column) for row in table.rows])
    if len(proofs) > 1:
        raise ValueError(
            f'"{name}" mixes two decimal marks, as in "{proofs["."]}" and "{proofs[","]}". '
            "Write them all one way."
        )
    if proofs:
        return next(iter(proofs)), []
    doubtful = next((row for row in table.rows if reads_two_ways(row.at(column))), None)
    if doubtful is None:
        return ".", []

    example = text_of(doubtful.at(column))
    proofs = marks_proven([cell for row in table.rows for cell in row.cells])
    # Where the comma is the decimal mark, spreadsheets separate cells with something else.
    if len(proofs) != 1 and table.separator != ",":
        raise ValueError(
            f'"{example}" in row {doubtful.number} of "{name}" may have a decimal or a thousands mark. '
            'Pass "decimal_mark" as "." or ",".'
        )
    mark = next(iter(proofs)) if len(proofs) == 1 else "."
    role = "a decimal" if mark in example else "a thousands"
    return mark, [
        f'"{example}" was read with {role} mark; if not, pass "decimal_mark": "{OTHER_MARK[mark]}".'
    ]


def marks_proven(cells: list[Cell]) -> dict[str, str]:
    """For each decimal mark, a value that is a number only with that mark."""
    proofs: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        if isinstance(cell, str) and re.search("[.,．，]", cell):
            fitting = [mark for mark in OTHER_MARK if read_number(cell, mark)]
            if len(fitting) == 1:
                proofs.setdefault(fitting[0], cell)
    return proofs


def reads_two_ways(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.isdigit() and read_number(cell, ".") != read_number(cell, ",")


def is_numeric(table: Table, column: int) -> bool:
    """One number is enough: the text beside it is then reported, and not quietly counted as a label."""
    return any(is_number(row.at(column)) or row.at(column) == UNCALCULATED for row in table.rows)
