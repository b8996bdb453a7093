from pathlib import Path

import click

from pm.accounts import audit
from pm.cli._output import tell
from pm.extensions.database import db
from pm.setup.exporting import export_setup
from pm.text import translatable


@click.command()
@click.argument("folder", type=Path)
def export(folder: Path) -> None:
    """Write the set-up file and its PDFs, without secrets."""
    path = export_setup(folder)
    audit.record(translatable("exported"), "settings", path.name)
    db.session.commit()
    tell(f"Wrote {path}.")
