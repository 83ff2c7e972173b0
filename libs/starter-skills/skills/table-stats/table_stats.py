"""The handler. source.py opens the file, table.py finds the header, and figures.py does the sums."""

from __future__ import annotations

from typing import Any

from figures import describe_column, shorten
from grid import few, text_of
from source import open_table
from table import Table

MAX_COLUMNS_DESCRIBED = 20
PREVIEW_ROWS = 3


def run(args: dict[str, Any], context: dict[str, Any]) -> dict[str, Any]:
    table, sheet = open_table(context["workspace"], args)
    # With only "group_by", the question is how many rows each group has.
    column = args.get("column") or args.get("group_by")
    result = describe_column(table, table.column(column), args) if column else overview(table, args)

    notes = table.notes + result.pop("notes")
    summary = " ".join([result.pop("summary"), *notes])
    extras = {"sheet": sheet, "notes": notes}
    return {**result, **{key: value for key, value in extras.items() if value}, "summary": summary}


def overview(table: Table, args: dict[str, Any]) -> dict[str, Any]:
    shown = list(table.names)[:MAX_COLUMNS_DESCRIBED]
    columns: list[dict[str, Any]] = []
    notes: list[str] = []
    for index in shown:
        try:
            described = describe_column(table, index, args)
        except ValueError as problem:
            columns.append({"column": table.names[index], "problem": str(problem)})
            continue
        if "sum" in described:
            notes += [note for note in described["notes"] if note not in notes]
        columns.append({key: value for key, value in described.items() if key not in ("notes", "summary")})

    names = list(table.names.values())
    if len(names) > len(shown):
        notes.append(f'Only the first {len(shown)} columns are described; pass "column" for another.')
    # The least, because only a column of numbers can show that a row is a total.
    rows = min((c["count"] + c.get("empty", 0) for c in columns if "count" in c), default=len(table.rows))
    size = "1 row" if rows == 1 else f"{rows:,} rows"
    return {
        "rows": rows,
        "columns": columns,
        "first_rows": [[shorten(text_of(row.at(i))) for i in shown] for row in table.rows[:PREVIEW_ROWS]],
        "notes": notes,
        "summary": f"{args['path']} has {size} under the columns {few(names, 100)}.",
    }
