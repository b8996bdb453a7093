from io import BytesIO
from zipfile import ZipFile

import pytest
from openpyxl import Workbook

from pm.spreadsheets.columns import Columns
from pm.spreadsheets.tables import find_tables

ROWS = [["Serial numbers, March"], ["Note", "Serial No.", " SKU "], ["boxed", "A-1", "SAW"]]


class Serials(Columns):
    required = ("serial",)

    def wanted(self):
        return {"serial": "serial serialno", "sku": "sku"}


def as_csv(file):
    file.write("\r\n".join(map(";".join, ROWS)).encode("utf-8-sig"))


def as_zip(file):
    with ZipFile(file, "w") as archive, archive.open("serials.csv", "w") as member:
        as_csv(member)


def as_xlsx(file):
    workbook = Workbook()
    for row in ROWS:
        workbook.active.append(row)
    workbook.save(file)


@pytest.mark.parametrize("save", [as_csv, as_zip, as_xlsx])
def test_a_table_of_any_columns_is_found_under_its_title(save):
    save(file := BytesIO())
    [table] = find_tables(file, Serials)
    assert (table.columns.positions, table.columns.unused) == ({"serial": 1, "sku": 2}, ["Note"])
    assert list(table.rows()) == [(3, ["boxed", "A-1", "SAW"])]
