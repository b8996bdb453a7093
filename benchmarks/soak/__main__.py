import sys
from contextlib import nullcontext
from itertools import zip_longest

import click

from benchmarks.soak.run import soak
from benchmarks.soak.tally import tally
from benchmarks.soak.verdict import Verdict
from tests.support.servers import PostgreSQL


@click.command()
@click.option("--faults", default=100, show_default=True)
@click.option("--seed", default=1, show_default=True, help="Runs with different seeds can go side by side.")
@click.option("--sqlite", is_flag=True, help="Use SQLite in place of PostgreSQL.")
@click.option("--without-mark", is_flag=True, help="Take the hand-off mark out, and see duplicates.")
def main(faults, seed, sqlite, without_mark):
    """Inject faults while mail is being sent, and check that nothing goes twice or is lost."""

    def show(round):
        click.echo(f"Recovered from {round}", err=True)

    with nullcontext() if sqlite else PostgreSQL(durable=True) as postgresql:
        verdict = Verdict(*soak(postgresql, faults, seed, marking=not without_mark, on_round=show))
    for name, breaches in verdict.failed.items():
        click.echo("\n".join(f"{name}: {breach}" for breach in breaches))
    counts = [f"{name:<28}{count:>7,}" for name, count in tally(verdict).items()]
    checks = [f"{name:<24}{len(breaches):>5,}" for name, breaches in verdict.breaches.items()]
    click.echo(f"Seed {seed}, on {'SQLite' if sqlite else 'PostgreSQL'}".ljust(39) + "Breaches")
    for row in zip_longest(counts, checks, fillvalue=""):
        click.echo("    ".join(row).rstrip())
    sys.exit(bool(verdict.failed))


main()
