from typing import Any

import click

from pm.cli._output import format_option, print_rows
from pm.orders.models import Order
from pm.orders.search import number_keys
from pm.outbox.history.log import FIELDS, entries
from pm.outbox.models import Email, Status
from pm.text import storable

_TABLE = (
    "id",
    "rule",
    "order",
    "recipient",
    "status",
    "scheduled_at",
    "sent_at",
    "attempts",
    "error",
    "note",
    "delivery",
)


@click.command()
@click.option("--status", type=click.Choice([status.value for status in Status], case_sensitive=False))
@click.option("--order", "number", metavar="NUMBER", help="Only this order's emails.")
@format_option("table", "csv", "json")
def log(status: str | None, number: str | None, format: str) -> None:
    """Print the email log, oldest first."""
    conditions = [Email.status == status] if status else []
    conditions += [Order.number_key.in_(number_keys(storable(number)))] if number else []
    if format == "table":
        print_rows(map(_with_short_times, entries(*conditions)), _TABLE, format)
    else:
        print_rows(entries(*conditions), FIELDS, format)


def _with_short_times(entry: dict[str, Any]) -> dict[str, Any]:
    return entry | {name: f"{entry[name][:19]}Z" for name in ("scheduled_at", "sent_at") if entry[name]}
