import json
from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from pathlib import Path

import click

from pm.cli._output import progress, tell, warn
from pm.setup.actions import import_file
from pm.setup.comparing import Change, Secret
from pm.setup.importing import preview_import


@click.command("import")
@click.argument("file", type=Path)
@click.option("--same-shop/--other-shop", default=None, help="Whether a source's new api_url is still the same shop.")
@click.option("--dry-run", is_flag=True, help="Print what would change, and change nothing.")
def import_(file: Path, same_shop: bool | None, dry_run: bool) -> None:
    """Import a set-up file. If it has an error, nothing is changed."""
    with progress(f"{'Checking' if dry_run else 'Importing'} {file.name}"):
        report = (preview_import if dry_run else import_file)(file, same_shop)
    for warning in report.warnings:
        warn(warning)
    if dry_run:
        for change in report.changes:
            click.echo("\n".join(_lines(change)))
        tell(f"Nothing was changed. Entries that would change: {len(report.changes)}, of them new: {report.created}.")
        return
    for code in report.switched_on:
        warn(f'rules "{code}": It was off, and is now switched on. To keep a rule off, give it active = false.')
    for owner, secret in report.new_secrets.items():
        click.echo(f"The secret of the {owner}, shown only now: {secret}")
    tell(f"Imported {file.name}. Entries: {report.entries}, of them new: {report.created}.")


def _lines(change: Change) -> Iterator[str]:
    yield f"{change.entry}: {'new' if change.is_new else 'changed'}"
    for key, (old, new) in change.fields.items():
        if change.is_new:
            yield f"  {key}: {_shown(new)}"
        elif isinstance(old, str) and isinstance(new, str) and "\n" in old + new:
            yield f"  {key}:"
            yield from (f"    {line}" for line in _changed_lines(old, new))
        else:
            yield f"  {key}: {_shown(old)} -> {_shown(new)}"


def _changed_lines(old: str, new: str) -> Iterator[str]:
    """Quoted like any value, which shows a change of mere spaces too."""
    before, after = ([_shown(line) for line in text.split("\n")] for text in (old, new))
    return islice(unified_diff(before, after, n=0, lineterm=""), 2, None)  # without the names of the files


def _shown(value: object) -> str:
    if isinstance(value, Secret):
        return "(secret)"
    return "(none)" if value is None else json.dumps(value, ensure_ascii=False, default=str)
