"""Files of past orders, as bytes, and what becomes of them."""

import io
import zipfile

from openpyxl import Workbook
from sqlalchemy import select

from pm.extensions.database import db
from pm.order_files.batches import read_batch
from pm.order_files.checking import checked_orders
from pm.orders.models import Order
from pm.stores.lookup import source_named

ORDERS = """order,email,sku,qty,name,date,first_name,last_name
1001,ann@example.com,SOLV-5,2,Solvent,2026-03-25 10:00,Ann,Lee
1002,joerg@example.com,PIPE-2,1250,"Größe 2, lang",2026-04-03 16:30,Jörg,Müller
1001,ann@example.com,00750,1.5,Rope,2026-03-25 10:00,Ann,Lee
"""


def many_orders(count):
    """Two lines each, as far apart as they can be."""
    rows = (f"N{number},buyer{number}@example.com,{sku}\n" for sku in "AB" for number in range(count))
    return "order,email,sku\n" + "".join(rows)


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def workbook(*sheets, prepare=None):
    order_batch = Workbook()
    for position, rows in enumerate(sheets):
        sheet = order_batch.create_sheet() if position else order_batch.active
        for row in rows:
            sheet.append(row)
    if prepare:
        prepare(order_batch)
    order_batch.save(file := io.BytesIO())
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def check(content, date_order=None):
    """The findings, and the orders that would be loaded."""
    with checked_orders(io.BytesIO(as_bytes(content)), source_named("shop"), date_order, lambda _: None) as (
        found,
        batches,
    ):
        return found, [order for batch in batches for order in read_batch(batch)]


def stored_orders():
    db.session.commit()
    return db.session.scalars(select(Order).order_by(Order.id)).all()
