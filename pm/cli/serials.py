from pathlib import Path

import click

from pm.cli._input import rereadable
from pm.cli._output import progress, report_findings, tell
from pm.order_files.serials import check_serials, import_serials
from pm.stores.lookup import source_named
from pm.text import one_line


@click.group()
def serials() -> None:
    """Work with lots and serial numbers."""


@serials.command("import")
@click.argument("file", type=Path)
@click.option("--source", "code", metavar="CODE", required=True, help="The shop that took the orders.")
@click.option("--replace", is_flag=True, help="Replace what earlier files gave the lines that this one names.")
def import_(file: Path, code: str, replace: bool) -> None:
    """Add lots and serial numbers to stored orders, from CSV or xlsx with a row for each unit. Nothing is sent.

    The columns are order, sku, and serial or lot or both. Rows that fit no line are listed.
    Running it again adds nothing twice.
    """
    source, left_out = source_named(code), 0
    with rereadable(file) as copy, progress(f"Checking {file.name}") as show:
        report_findings(findings := check_serials(copy))
        for done, outcome in enumerate(import_serials(source, file.name, copy, findings, replace=replace)):
            if outcome.obstacle:
                left_out += 1
                tell(one_line(f'Row {outcome.row}, order "{outcome.order}", SKU "{outcome.sku}": {outcome.obstacle}'))
            elif done % 1_000 == 0:
                show(f"Read {done:,} of {findings.rows:,} rows")
    click.echo(f"Rows loaded: {findings.rows - left_out}. Left out: {left_out}.")
