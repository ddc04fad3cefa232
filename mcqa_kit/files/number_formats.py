"""Shows a worksheet's numbers as their formats do, since 100% is stored as 1."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from xml.etree import ElementTree

#: The formats that a workbook names by their number alone. The others depend on the locale.
_BUILT_IN = {0: "General", 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%"}
_BUILT_IN[49] = "@"
_PLAIN = ("general", "@")
_CELL = re.compile(rb"<(?:\w+:)?c\s(?=[^>]*\br=.([A-Z]+)(\d+))(?=[^>]*\bs=.(\d+))")
_LITERAL = r'(?:"[^"]*"|\\.|_.|\*.|\[\$[^]]*\]|\[[A-Za-z]+\]|[-+$€£¥%() ])*'
_NUMBER = re.compile(rf"({_LITERAL})(#,##|#*)(0+)(?:\.(0+)(#*))?({_LITERAL})")
_DECORATION = re.compile(r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*\]|_.|\*.|\[[A-Za-z]+\]')


class Unshown(str):
    """A cell's stored value, which may differ from what the spreadsheet shows."""

    cell = ""


def cell_formats(book: zipfile.ZipFile, sheet: str) -> Iterator[tuple[str, int, str]]:
    """The column, the row and the format of each cell that has a format of its own."""

    def elements(part: str, path: str) -> list[ElementTree.Element]:
        present = part in book.namelist()
        return ElementTree.fromstring(book.read(part)).findall(path) if present else []

    stated = elements("xl/styles.xml", "{*}numFmts/*")
    codes = _BUILT_IN | {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in stated}
    styles = elements("xl/styles.xml", "{*}cellXfs/*")
    formats = [codes.get(int(each.get("numFmtId", 0)), "") for each in styles]
    special = {b"%d" % n: code for n, code in enumerate(formats) if code.lower() not in _PLAIN}
    if not special:
        return
    (own,) = (s for s in elements("xl/workbook.xml", "{*}sheets/*") if s.get("name") == sheet)
    key = next(value for name, value in own.items() if name.endswith("}id"))
    parts = {r.get("Id"): r.attrib["Target"] for r in elements("xl/_rels/workbook.xml.rels", "*")}
    part = parts[key][1:] if parts[key].startswith("/") else f"xl/{parts[key]}"
    for cell in _CELL.finditer(book.read(part)):
        if cell[3] in special:
            yield cell[1].decode(), int(cell[2]), special[cell[3]]


def shown(value: object, code: str) -> str | None:
    """None for a format that this does not know, such as a fraction or most dates.

    >>> shown(1.0, "0%"), shown(1000.0, '"$"#,##0.00'), shown(0.5, "# ?/?")
    ('100%', '$1,000.00', None)
    """
    if isinstance(value, datetime.date):
        patterns = {"yyyy-mm-dd": "%Y-%m-%d", "yyyy-mm-dd hh:mm:ss": "%Y-%m-%d %H:%M:%S"}
        pattern = patterns.get(code.lower().replace("\\", "").removesuffix(";@"))
        return pattern and value.strftime(pattern)
    if not isinstance(value, int | float):
        return None
    # The sections are for positive numbers, negative ones and zero.
    sections, wanted = code.split(";"), 1 if value < 0 else 2 if value == 0 else 0
    found = _NUMBER.fullmatch(sections[wanted if wanted < len(sections) else 0])
    if not found:
        return None
    before, grouping, whole, places, optional, after = found.groups("")
    number = Decimal(f"{abs(value):.15g}") * 100 ** _DECORATION.sub("", before + after).count("%")
    step = Decimal(1).scaleb(-len(places + optional))
    digits, _, decimals = f"{number.quantize(step, ROUND_HALF_UP, Context(400)):f}".partition(".")
    digits = f"{int(digits):,}" if "," in grouping else digits.zfill(len(whole))
    decimals = decimals.rstrip("0").ljust(len(places), "0")
    before, after = (_DECORATION.sub(r"\1\2\3", each) for each in (before, after))
    sign = "-" * (value < 0 and len(sections) == 1)
    return f"{sign}{before}{digits}{'.' * bool(decimals)}{decimals}{after}".strip()
