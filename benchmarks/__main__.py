import click

from benchmarks.api_lists import api
from benchmarks.catalogue import catalogue
from benchmarks.conditions import category, conditions
from benchmarks.delivery_reports import reports
from benchmarks.downloads import downloads
from benchmarks.idle import idle
from benchmarks.intake import intake
from benchmarks.large_log import log
from benchmarks.past_orders import audience, insight, loading, mailing
from benchmarks.recall import recall
from benchmarks.sections import sections
from benchmarks.sending import latency, memory, sending
from tests.support.servers import PostgreSQL

BENCHMARKS = {
    each.__name__: each
    for each in (
        sending,
        sections,
        latency,
        idle,
        memory,
        intake,
        conditions,
        log,
        api,
        reports,
        downloads,
        insight,
        category,
        loading,
        catalogue,
        mailing,
        audience,
        recall,
    )
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARKS))
def main(names):
    """Run the named benchmarks, or all, and print a table. Keep the machine idle meanwhile."""
    click.echo("| Work | Measured | Target | From |\n|---|---|---|---|")
    for name in names or BENCHMARKS:
        with PostgreSQL(durable=True) as postgresql:
            for figure in BENCHMARKS[name](postgresql):
                click.echo(figure.as_row())


main()
