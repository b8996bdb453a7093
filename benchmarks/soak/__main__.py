import sys
from contextlib import nullcontext

import click

from benchmarks.soak.run import soak
from tests.support.servers import PostgreSQL


@click.command()
@click.option("--orders", default=20_000, show_default=True)
@click.option("--faults", default=100, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--sqlite", is_flag=True, help="Use SQLite in place of PostgreSQL.")
@click.option("--without-mark", is_flag=True, help="Take the hand-off mark out, and see duplicates.")
def main(orders, faults, seed, sqlite, without_mark):
    """Inject faults while orders arrive, and check that no email goes twice or is lost."""

    def show(round):
        click.echo(f"{round.orders.stop:>7,} orders; recovered from {round}")

    with nullcontext() if sqlite else PostgreSQL(durable=True) as postgresql:
        verdict = soak(postgresql, orders, faults, seed=seed, marking=not without_mark, on_round=show)
    click.echo(", ".join(f"{name}: {count:,}" for name, count in sorted(verdict.counts.items())))
    click.echo("\n".join(verdict.breaches) or "No duplicate, no loss, and no doubt beyond what the faults allow.")
    sys.exit(bool(verdict.breaches))


main()
