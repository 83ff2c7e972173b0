"""Reads a table that was saved as JSON: a list of objects or of rows, or JSON Lines."""

from __future__ import annotations

import json
import re
from decimal import Decimal
from itertools import chain
from typing import Any

from grid import MAX_CELLS, TOO_LARGE, Cell, Grid, Number, Row, few
from table import plain

# A string, or else what people add to JSON: a comment, or a comma before a closing bracket.
STRING_OR_EXTRA = re.compile(r'("(?:[^"\\\n]|\\.)*")|//.*|,(?=\s*[\]}])')
BETWEEN_VALUES = re.compile(r"[\s,]*")
DECODER = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, parse_constant=str)


def is_json(text: str) -> bool:
    """A title such as "[Draft]" is not."""
    return re.match(r'(?:\s*//.*\n)*\s*(?:\{\s*["}]|\[\s*[\[{\]/])', text) is not None


def read_records(text: str, notes: list[str]) -> Grid:
    records = list_in(values_of(text), notes)
    if all(isinstance(record, list) for record in records):
        rows = [Row(i, [cell_of(value) for value in record]) for i, record in enumerate(records, 1)]
        grid = Grid([row for row in rows if row.filled()], notes=notes)
    elif all(isinstance(record, dict) for record in records):
        flat = [flatten(record) for record in records]
        names = join_spellings(flat)
        if len(names) * len(flat) > MAX_CELLS:
            raise ValueError(TOO_LARGE)
        rows = [Row(i, [record.get(name, "") for name in names]) for i, record in enumerate(flat, 1)]
        grid = Grid([row for row in rows if row.filled()], notes=notes, header=Row(0, list(names)))
    else:
        raise ValueError("The JSON is not a table. It must be a list of objects, or a list of rows.")
    if sum(len(row.cells) for row in grid.rows) > MAX_CELLS:
        raise ValueError(TOO_LARGE)
    return grid


def values_of(text: str) -> list[Any]:
    text = STRING_OR_EXTRA.sub(lambda found: found[1] or "", text).rstrip()
    values, at = [], len(text) - len(text.lstrip())
    try:
        while at < len(text):
            value, end = DECODER.raw_decode(text, at)
            values.append(value)
            gap = BETWEEN_VALUES.match(text, end)
            at = gap.end() if gap else end
    except json.JSONDecodeError as error:
        raise ValueError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from error
    return values


def list_in(values: list[Any], notes: list[str]) -> list[Any]:
    """An API's reply holds its records under a key, beside facts about itself."""
    if len(values) != 1:
        return values
    (value,) = values
    if isinstance(value, list):
        return value
    lists = {key: item for key, item in value.items() if isinstance(item, list) and item}
    tables = [key for key, item in lists.items() if isinstance(item[0], (dict, list))]
    if len(tables) > 1:
        raise ValueError(f"The JSON holds several tables: {few(tables)}. Save one of them alone.")
    if tables:
        notes.append(f'The table is the list under "{tables[0]}".')
        return list(lists[tables[0]])
    return values


def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    for key, value in record.items():
        nested = isinstance(value, dict)
        cells |= flatten(value, f"{prefix}{key}.") if nested else {prefix + key: cell_of(value)}
    return cells


def join_spellings(records: list[dict[str, Cell]]) -> list[str]:
    """The columns' names. "Revenue" in one record is renamed to the "revenue" of an earlier one."""
    first: dict[str, str] = {}
    usual = {name: first.setdefault(plain(name), name) for name in dict.fromkeys(chain(*records))}
    for record in records:
        for name in [name for name in record if usual[name] != name]:
            if usual[name] not in record:
                record[usual[name]] = record.pop(name)
    return list(dict.fromkeys(chain(*records)))


def cell_of(value: Any) -> Cell:
    if isinstance(value, Decimal):
        return Number(value)
    if value is None or isinstance(value, str):
        return (value or "").strip()
    return json.dumps(value, ensure_ascii=False, default=str)
