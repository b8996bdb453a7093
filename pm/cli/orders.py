from collections.abc import Iterable
from pathlib import Path

import click

from pm.cli._input import rereadable
from pm.cli._output import listed, progress, report_findings, tell
from pm.errors import UserError
from pm.order_files.actions import load_now
from pm.order_files.checking import checked_orders
from pm.order_files.columns import COLUMNS
from pm.spreadsheets.numbers_and_dates import DATE_ORDERS
from pm.stores.lookup import source_named

_DATE_ADVICE = " Pass --date-order dmy or mdy, or write dates like 2026-03-31."


@click.group()
def orders() -> None:
    """Work with stored orders."""


@orders.command("import")
@click.argument("file", type=Path)
@click.option("--source", "code", metavar="CODE", required=True, help="The shop that took the orders.")
@click.option("--date-order", type=click.Choice(DATE_ORDERS), help="For dates such as 03/04/2026, if no row tells.")
@click.option(
    "--column",
    "choices",
    metavar="HEADING=NAME",
    multiple=True,
    help="How to read a column, such as Name=buyer_name. Without a name, it is not used.",
)
def import_orders(file: Path, code: str, date_order: str | None, choices: tuple[str, ...]) -> None:
    """Load past orders from CSV or xlsx, with a row for each order line. Nothing is sent.

    The columns are order, email and sku; optionally qty, name, date, store, locale, first_name, last_name,
    buyer_name, status, id, country, total, product_id, lot, serial, street, postcode, city and phone. Exports of
    Shopify, WooCommerce and Amazon are read as they come. Run it again to finish an interrupted load.
    """
    source, columns = source_named(code), _chosen_columns(choices)
    with (
        rereadable(file) as copy,
        progress(f"Checking {file.name}") as show,
        checked_orders(copy, source, date_order, lambda share: show(f"Checked {share:.0%}"), columns) as (
            findings,
            batches,
        ),
    ):
        report_findings(findings, _DATE_ADVICE * findings.asks_date_order)
        done = new = 0
        for count, held in load_now(source, file.name, findings.orders, batches):
            done, new = done + count, new + count - len(held)
            for order in held:
                tell(f"Row {order.row}: Order {order.snapshot.number} is already there.")
            show(f"Loaded {done:,} of {findings.orders:,} orders")
    click.echo(f"Orders loaded: {new}. Already there: {findings.orders - new}.")


def _chosen_columns(choices: Iterable[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for choice in choices:
        heading, _, name = choice.rpartition("=")
        if not heading or name not in ("", *COLUMNS):
            raise UserError(f"Write --column HEADING=NAME, with one of these names: {listed(COLUMNS)}.")
        if name and name in columns.values():
            raise UserError(f"Two columns are read as {name}. Change one of them.")
        columns[heading] = name
    return columns
