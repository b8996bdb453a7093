from pathlib import Path

import click

from pm.accounts.actions import record_export
from pm.cli._output import tell
from pm.setup.exporting import export_setup


@click.command()
@click.argument("folder", type=Path)
def export(folder: Path) -> None:
    """Write the set-up file and its PDFs, without secrets."""
    path = export_setup(folder)
    record_export("settings", path.name)
    tell(f"Wrote {path}.")
