from pathlib import Path

import click

from pm.cli._output import progress, tell, warn
from pm.setup.actions import import_file


@click.command("import")
@click.argument("file", type=Path)
@click.option("--same-shop/--other-shop", default=None, help="Whether a source's new api_url is still the same shop.")
def import_(file: Path, same_shop: bool | None) -> None:
    """Import a set-up file. If it has an error, nothing is changed."""
    with progress(f"Importing {file.name}"):
        report = import_file(file, same_shop)
    for warning in report.warnings:
        warn(warning)
    for code in report.switched_on:
        warn(f'rules "{code}": It was off, and is now switched on. To keep a rule off, give it active = false.')
    for code, secret in report.new_secrets.items():
        click.echo(f"The secret of the source {code}, shown only now: {secret}")
    tell(f"Imported {file.name}. Entries: {report.entries}, of them new: {report.created}.")
