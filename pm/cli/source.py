import click

from pm.intake.packages import actions
from pm.stores.lookup import base_url, source_named


@click.group()
def source() -> None:
    """Connect a shop."""


@source.command("connection-code")
@click.argument("code")
def connection_code(code: str) -> None:
    """Print the connection code for the package in the shop of the source CODE."""
    click.echo(actions.connection_code(source_named(code), base_url()))
