"""Opens the file that a call names, and picks the sheet."""

from __future__ import annotations

import codecs
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from delimited import read_delimited
from grid import PASS_ENCODING, few
from records import is_json, read_records
from table import Table, find_table, plain
from workbook import Workbook

MAX_FILE_MB = 32


def open_table(workspace: str, args: dict[str, Any]) -> tuple[Table, str | None]:
    """The table, and the name of its sheet if the file is a workbook. Content decides, not the extension."""
    path = args["path"]
    file = locate(Path(workspace).resolve(), path)
    if file.stat().st_size > MAX_FILE_MB * 2**20:
        raise ValueError(f"{path} is over {MAX_FILE_MB} MB. Use a script in the shell skill instead.")
    data = file.read_bytes()
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{path} is an old .xls file or has a password. Save it as .xlsx or CSV, with none.")
    if not data.startswith(b"PK\x03\x04"):
        text, notes = decode(data, args.get("encoding"))
        grid = read_records(text, notes) if is_json(text) else read_delimited(text, notes)
        return find_table(grid, args.get("header_row"), args.get("column")), None
    try:
        with zipfile.ZipFile(file) as archive:
            return choose_sheet(Workbook(archive), args)
    except (zipfile.BadZipFile, zlib.error, ParseError, LookupError, StopIteration, ArithmeticError) as error:
        raise ValueError(f"{path} is damaged or is not a workbook. Save it again as .xlsx or CSV.") from error


def decode(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """A byte order mark names the encoding. None is guessed."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    try:
        # Digits and separators are the same in the encodings that spreadsheets save, so the figures hold.
        text = re.sub(r"\r\n?", "\n", data.decode(encoding or "utf-8", "replace"))
    except LookupError as error:
        raise ValueError(f'"{encoding}" is not an encoding. Try windows-1252, gbk or utf-16-le.') from error
    if "\0" in text:
        raise ValueError('The file is not a text table. Save it as CSV or .xlsx, or pass "encoding".')
    lost = text.find("\ufffd")
    line = text.count("\n", 0, lost) + 1
    notes = [f"Some characters could not be read, first in line {line}. {PASS_ENCODING}"] if lost >= 0 else []
    # Ctrl-Z ends files from some old exporters, and a table copied from a chat keeps its code fence.
    return re.sub(r"(?m)^```\w*$", "", text.lstrip("\ufeff").rstrip("\x1a")), notes


def locate(workspace: Path, path: str) -> Path:
    """There may be no sandbox to keep a path, or a link, inside the workspace."""
    file = (workspace / path.replace("\\", "/")).resolve()
    if not file.is_relative_to(workspace):
        raise ValueError(f"{path} is outside the workspace. Attach the file, and give a path such as a.csv.")
    if not file.is_file():
        names = sorted(f.relative_to(workspace).as_posix() for f in workspace.rglob("*") if f.is_file())
        raise ValueError(
            f"There is no {path}. The workspace {f'holds {few(names)}' if names else 'is empty'}."
        )
    return file


def choose_sheet(workbook: Workbook, args: dict[str, Any]) -> tuple[Table, str]:
    """The sheet asked for; or else the only one with the column; or else the first that is not empty."""
    wanted, column = args.get("sheet"), args.get("column")
    if wanted:
        names = [name for name in workbook.sheets if name == wanted]
        names = names or [name for name in workbook.sheets if plain(name) == plain(wanted)]
        if not names:
            raise ValueError(f'There is no sheet "{wanted}". The sheets are {few(list(workbook.sheets))}.')
    else:
        names = [name for name in workbook.sheets if name not in workbook.hidden]

    tables: dict[str, Table] = {}
    for name in names:
        grid = workbook.read(name)
        if grid.rows:
            tables[name] = find_table(grid, args.get("header_row"), column)
            if not column:
                break
    if not tables:
        raise ValueError(f'The sheet "{wanted}" is empty.' if wanted else "The workbook has no table.")
    fitting = [name for name, table in tables.items() if column and table.matching(column)]
    if len(fitting) > 1:
        raise ValueError(f'Several sheets have a column "{column}": {few(fitting)}. Pass one as "sheet".')

    chosen = (fitting or list(tables))[0]
    others = [name for name in workbook.sheets if name != chosen]
    if others and not wanted:
        tables[chosen].notes.append(f'This is sheet "{chosen}"; "sheet" may also be {few(others)}.')
    return tables[chosen], chosen
