import click

from pm.cli._output import format_option, print_rows
from pm.outbox.history.proof import FIELDS, entries, of_order
from pm.text import storable


@click.command()
@click.option("--order", "number", metavar="NUMBER", help="Only this order's proof.")
@format_option("table", "csv", "json")
def proof(number: str | None, format: str) -> None:
    """Print the proof of sending, oldest first."""
    conditions = [of_order(storable(number))] if number else []
    print_rows(entries(*conditions), FIELDS, format)
