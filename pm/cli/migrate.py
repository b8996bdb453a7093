import click

from pm.cli._application import application
from pm.cli._output import tell
from pm.stores.key_rotation import encrypt_under_current_key

MAKES_ITS_OWN_APPLICATION = True


@click.command()
def migrate() -> None:
    """Create or upgrade the database."""
    with application(migrating=True):
        encrypt_under_current_key()
    tell("The database is up to date.")
