"""Reads the values of an .xlsx workbook (ECMA-376), which is a zip of XML parts."""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from xml.etree.ElementTree import Element, iterparse

from grid import MAX_CELLS, TOO_LARGE, Cell, Grid, Number, Row, column_index, column_letters, rows_named
from numerals import CURRENCY, SAME_CURRENCY

MAX_PART_BYTES = 200 * 2**20
# Stands for a formula that the program which wrote the file never calculated.
UNCALCULATED = "#UNCALCULATED"
# Formats that a workbook uses by number without spelling them out. Only their kind matters here.
BUILT_IN_FORMATS = {
    **dict.fromkeys([9, 10], "0%"),
    **dict.fromkeys([14, 15, 16, 17, 22, *range(27, 32), 36, *range(50, 55), 57, 58], "yyyy-mm-dd"),
    **dict.fromkeys([18, 19, 20, 21, 32, 33, 34, 35, 45, 46, 47, 55, 56], "hh:mm"),
}


class Workbook:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        main = next(part for kind, part in self.related("").values() if kind == "officeDocument")
        related = self.related(main)
        parts = dict(related.values())

        self.sheets: dict[str, str] = {}
        self.hidden: set[str] = set()
        for sheet in self.elements(main, "sheet"):
            kind, part = related[next(value for key, value in sheet.items() if key.endswith("}id"))]
            if kind == "worksheet":
                self.sheets[sheet.attrib["name"]] = part
            if sheet.get("state", "visible") != "visible":
                self.hidden.add(sheet.attrib["name"])

        from_1904 = any(is_set(settings, "date1904") for settings in self.elements(main, "workbookPr"))
        self.epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
        self.strings = [string_of(item) for item in self.elements(parts.get("sharedStrings"), "si")]
        codes = BUILT_IN_FORMATS | {
            int(custom.attrib["numFmtId"]): custom.get("formatCode", "")
            for formats in self.elements(parts.get("styles"), "numFmts")
            for custom in formats
        }
        self.styles = [
            meaning_of(codes.get(int(style.get("numFmtId", 0)), ""))
            for styles in self.elements(parts.get("styles"), "cellXfs")
            for style in styles
        ]

    def read(self, sheet: str) -> Grid:
        rows: dict[int, Row] = {}
        hidden, number, cell_count = [], 0, 0
        for element in self.elements(self.sheets[sheet], "row", "mergeCell"):
            if element.tag.endswith("mergeCell"):
                fill_merged(rows, element.attrib["ref"])
                continue
            number = int(element.get("r", number + 1))
            row = Row(number, self.cells_of(element))
            if row.cells:
                rows[number] = row
                hidden += [row] if is_set(element, "hidden") else []
            cell_count += len(row.cells)
            if cell_count > MAX_CELLS:
                raise ValueError(TOO_LARGE)
        notes = [f"Hidden or filtered out, and counted: {rows_named(hidden)}."] if hidden else []
        return Grid(list(rows.values()), notes=notes)

    def cells_of(self, row: Element) -> list[Cell]:
        """Empty cells are left out of the file, and a cell with no address follows the one before."""
        cells: list[Cell] = []
        column = -1
        for element in row:
            address = re.match("[A-Z]{1,3}", element.get("r", ""))
            column = column_index(address[0]) if address else column + 1
            value = self.value_of(element, column)
            if value != "":
                cells += [""] * (column + 1 - len(cells))
                cells[column] = value
        return cells

    def value_of(self, cell: Element, column: int) -> Cell:
        children = {local_name(child): child for child in cell}
        kind = cell.get("t", "n")
        raw = (children["v"].text or "").strip() if "v" in children else ""
        if "is" in children:
            return string_of(children["is"])
        if not raw:
            calculated_to_nothing = kind == "str" and "v" in children
            return UNCALCULATED if "f" in children and not calculated_to_nothing else ""
        if kind == "s":
            return self.strings[int(raw)]
        if kind == "b":
            return "TRUE" if raw in ("1", "true") else "FALSE"
        if kind != "n":
            return raw

        style = int(cell.get("s", 0))
        meaning = self.styles[style] if style < len(self.styles) else ""
        if meaning in ("date", "time"):
            return self.moment_of(float(raw), meaning)
        # A spreadsheet shows 15 digits; any beyond are the noise of binary fractions.
        value = Decimal(
            f"{float(raw) * (100 if meaning == '%' else 1):.15g}" if "." in raw or meaning else raw
        )
        formula = children["f"].text or "" if "f" in children else ""
        own = rf"\$?{column_letters(column)}\$?\d+"
        is_total = bool(formula and re.fullmatch(rf"=?(SUM\(|SUBTOTAL\(\d+, ?){own}:{own}\)", formula))
        return Number(value, meaning, is_total)

    def moment_of(self, days: float, meaning: str) -> str:
        seconds = round(days * 86400)
        if meaning == "time":
            return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        try:
            return str(self.epoch + timedelta(seconds=seconds)).removesuffix(" 00:00:00")
        except OverflowError:
            return "#DATE!"

    def related(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that `part` refers to, by the id that it uses."""
        folder, name = posixpath.split(part)
        return {
            link.attrib["Id"]: (
                posixpath.basename(link.attrib["Type"]),
                posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
            )
            for link in self.elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
        }

    def elements(self, part: str | None, *names: str) -> Iterator[Element]:
        """Streams a part, so each element is good only until the next."""
        if part is None:
            return
        if self.archive.getinfo(part).file_size > MAX_PART_BYTES:
            raise ValueError(TOO_LARGE)
        with self.archive.open(part) as stream:
            for _, element in iterparse(stream):
                if local_name(element) in names:
                    yield element
                    element.clear()


def local_name(element: Element) -> str:
    """Without the namespace, which differs between the format's strict and transitional kinds."""
    return element.tag.rpartition("}")[2]


def is_set(element: Element, attribute: str) -> bool:
    return element.get(attribute) in ("1", "true")


def string_of(item: Element) -> str:
    """Joins the runs of styled text, without the phonetic guides that may follow them."""
    runs = [run for child in item if local_name(child) != "rPh" for run in child.iter()]
    text = "".join(run.text or "" for run in runs if local_name(run) == "t")
    return re.sub(r"_x(00[0-9A-F]{2})_", lambda escape: chr(int(escape[1], 16)), text).strip()


def meaning_of(number_format: str) -> str:
    """What a format makes of a number: "date", "time", "%", a currency or nothing."""
    codes = re.sub(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general', "", number_format.lower())
    if re.search("[yd]|mmm", codes):
        return "date"
    if re.search("[hs]", codes):
        return "time"
    if "%" in codes:
        return "%"
    # In "[$€-407]" the dollar sign only opens the tag.
    currency = re.search(CURRENCY, number_format.replace("[$", "["))
    return SAME_CURRENCY.get(currency[0], currency[0]) if currency else ""


def fill_merged(rows: dict[int, Row], cell_range: str) -> None:
    """A label merged downwards belongs to each of its rows. A merged number still counts once."""
    corners = re.fullmatch(r"([A-Z]{1,3})(\d{1,7}):[A-Z]+(\d{1,7})", cell_range)
    if not corners or int(corners[2]) not in rows:
        return
    column, top, bottom = column_index(corners[1]), int(corners[2]), int(corners[3])
    label = rows[top].at(column)
    for number in range(top + 1, bottom + 1):
        if isinstance(label, str) and number in rows:
            cells = rows[number].cells
            cells += [""] * (column + 1 - len(cells))
            cells[column] = label
