"""What all kinds of file are read into: rows of cells, before anything is known of a header."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple, Union

MAX_CELLS = 2_000_000
TOO_LARGE = f"The table has over {MAX_CELLS:,} cells. Use a script in the shell skill instead."
PASS_ENCODING = 'Pass "encoding", such as windows-1252 or gbk.'


class Number(NamedTuple):
    value: Decimal
    # A currency or "%", if one was written. 15% is 15 with the unit "%".
    unit: str = ""
    # Whether a formula made it by summing up its own column.
    is_total: bool = False


# A workbook says which cells are numbers. In a text file every cell is a string. Empty is "".
Cell = Union[str, Number]


class Row(NamedTuple):
    # From 1, as an editor or a spreadsheet shows it.
    number: int
    cells: list[Cell]

    def at(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""

    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell != ""]


@dataclass
class Grid:
    # No row is empty.
    rows: list[Row]
    # None for a workbook or JSON.
    separator: str | None = None
    # All that the reader assumed or left out, for the user to check.
    notes: list[str] = field(default_factory=list)
    # Set where the file itself says what the columns are named.
    header: Row | None = None


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell.value:f}{'%' if cell.unit == '%' else ''}"


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def column_index(letters: str) -> int:
    return (column_index(letters[:-1]) + 1) * 26 + ord(letters[-1]) - ord("A") if letters else -1


def few(items: list[str], limit: int = 20) -> str:
    return ", ".join(items[:limit]) + (f" and {len(items) - limit} more" if len(items) > limit else "")


def rows_named(rows: list[Row]) -> str:
    return ("row " if len(rows) == 1 else "rows ") + few([str(row.number) for row in rows], 5)
