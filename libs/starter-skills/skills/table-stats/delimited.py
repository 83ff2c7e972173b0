"""Reads CSV, TSV and their relatives."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from itertools import islice

from grid import MAX_CELLS, TOO_LARGE, Cell, Grid, Row
from numerals import is_number

# The comma comes last, and so loses a tie, as it also occurs in numbers and in prose.
SEPARATORS = "\t;|,"
SAMPLE_CHARACTERS = 50_000

csv.field_size_limit(2**24)


def read_delimited(text: str, notes: list[str]) -> Grid:
    # Excel's way for a file to name its separator. The line end stays, so that rows keep their numbers.
    declared = re.match(r'"?sep=(.)"?(?=\r|\n)', text, re.IGNORECASE)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else find_separator(text[:SAMPLE_CHARACTERS])

    reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line, cell_count = [], 1, 0
    try:
        for record in reader:
            cells: list[Cell] = [unwrap(cell.strip()) for cell in record]
            if any(cells):
                rows.append(Row(line, cells))
            line = reader.line_num + 1
            cell_count += len(cells)
            if cell_count > MAX_CELLS:
                raise ValueError(TOO_LARGE)
    except csv.Error as error:
        raise ValueError(f"A quote in row {line} is not closed where its cell ends ({error}).") from error
    return Grid(rows, separator, notes)


def find_separator(sample: str) -> str:
    """The one that splits the most rows into the same number of cells."""

    def agreeing_rows(separator: str) -> int:
        records = csv.reader(io.StringIO(sample, None), delimiter=separator, skipinitialspace=True)
        widths = Counter(len(record) for record in islice(records, 200) if len(record) > 1)
        return max(widths.values(), default=0)

    # Under a heading of one cell, "1,5" is one number and not two.
    lines = sample.strip().splitlines()[:200]
    if lines and "," not in lines[0] and all(is_number(line.strip()) for line in lines if "," in line):
        return max(SEPARATORS[:-1], key=agreeing_rows)
    best = max(SEPARATORS, key=agreeing_rows)
    return best if agreeing_rows(best) > 0 else ","


def unwrap(cell: str) -> str:
    """Exporters write ="007" to stop a spreadsheet from changing a value."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
