from pathlib import Path

import click

from pm.cli._input import rereadable
from pm.cli._output import progress, report_findings
from pm.outbox import actions
from pm.stores.lookup import store_named


@click.group()
def suppressions() -> None:
    """Work with opt-outs and suppressed addresses."""


@suppressions.command("import")
@click.argument("file", type=Path)
@click.option("--store", "code", metavar="CODE", help="The store that they opted out of. Without it, every store.")
def import_opt_outs(file: Path, code: str | None) -> None:
    """Load opt-outs from CSV or xlsx, by the column email.

    Every address in the file gets no more optional mail. Safety sheets and recalls still reach it.
    Run it again to finish a load that was interrupted.
    """
    store = None if code is None else store_named(code)
    with rereadable(file) as copy, progress(f"Loading {file.name}"):
        loaded = actions.import_opt_outs(copy, file.name, store)
    report_findings(loaded.findings)
    click.echo(f"Opt-outs loaded: {loaded.new}. Already there: {loaded.already_there}.")
