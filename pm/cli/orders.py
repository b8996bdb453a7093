"""`pm orders`."""

from collections.abc import Iterable
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile

import click

from pm.cli._output import progress, tell, warn
from pm.errors import UserError
from pm.order_files.actions import load_now
from pm.order_files.checking import checked
from pm.order_files.columns import COLUMNS
from pm.order_files.findings import Findings
from pm.spreadsheets.numbers_and_dates import DATE_ORDERS
from pm.stores.lookup import source_named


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
    buyer_name, status and id. Exports of Shopify, WooCommerce and Amazon are read as they come.
    Run it again to finish a load that was interrupted.
    """
    source, columns = source_named(code), _chosen_columns(choices)
    with TemporaryFile() as copy, progress(f"Checking {file.name}") as show:
        with file.open("rb") as original:  # it may be a pipe
            copyfileobj(original, copy)
        with checked(copy, source, date_order, lambda share: show(f"Checked {share:.0%}"), columns) as (
            findings,
            batches,
        ):
            _report(findings)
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
            raise UserError(f"Write --column HEADING=NAME, with one of these names: {_listed(COLUMNS)}.")
        if name and name in columns.values():
            raise UserError(f"Two columns are read as {name}. Change one of them.")
        columns[heading] = name
    return columns


def _report(findings: Findings) -> None:
    if findings.columns:
        tell(
            "Columns: "
            + _listed(f"{each} as {name}" if each != name else name for name, each in findings.columns.items())
        )
    if findings.unused_columns:
        tell(f"Not used: {_listed(findings.unused_columns)}")
    if findings.unused_sheets:
        warn(f"Sheets that were not read: {_listed(findings.unused_sheets)}")
    for problem in findings.problems:
        place = [problem.row and f"Row {problem.row}", problem.column, problem.value and f'"{problem.value}"']
        tell(": ".join(filter(None, [_listed(filter(None, place)), problem.words])))
    if findings.problems:
        advice = " Pass --date-order dmy or mdy, or write dates like 2026-03-31." * findings.asks_date_order
        raise UserError(f"Nothing was loaded. Problems found: {findings.problem_count}.{advice}")
    for message, remark in findings.remarks.items():
        more = f" and {remark.count - len(remark.first_rows)} more" * (remark.count > len(remark.first_rows))
        warn(f"Row {_listed(remark.first_rows)}{more}: {message}")


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
