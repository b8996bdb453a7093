from pathlib import Path

import click

from pm.catalogue import actions
from pm.cli._input import rereadable
from pm.cli._output import progress, report_findings
from pm.stores.lookup import source_named


@click.group()
def products() -> None:
    """Work with the catalogue."""


@products.command("import")
@click.argument("file", type=Path)
@click.option("--source", "code", metavar="CODE", help="The shop that sells them. Without it, every shop.")
def import_products(file: Path, code: str | None) -> None:
    """Load products from CSV or xlsx, with a row for each. Nothing is sent.

    The columns are sku or product_id, and any of name, parent_sku, brand, url, image_url, categories and tags.
    Commas split the last two. Product ids need --source. Run it again to finish a load that was interrupted.
    """
    source = None if code is None else source_named(code)
    with rereadable(file) as copy, progress(f"Loading {file.name}"):
        findings, count = actions.import_products(copy, file.name, source)
    report_findings(findings)
    click.echo(f"Products loaded: {count}.")
