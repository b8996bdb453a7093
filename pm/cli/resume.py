from datetime import datetime

import click

from pm.cli._input import moment
from pm.cli._output import tell
from pm.outbox import actions
from pm.outbox.restores import resuming
from pm.outbox.restores.pause import current_pause


@click.command()
@click.option("--moved", is_flag=True, help="The original sent nothing after the copy was made. Send all emails.")
@click.option("--restored", is_flag=True, help="The original kept running. Emails it may have sent become Failed.")
@click.option("--until", type=moment, metavar="TIME", help="When the original stopped. Default: when the pause began.")
def resume(moved: bool, restored: bool, until: datetime | None) -> None:
    """Resume sending after the database was restored or copied."""
    if moved == restored:
        raise click.UsageError("Give either --moved or --restored.")
    if moved and until:
        raise click.UsageError("--until goes with --restored.")
    if restored:
        until = resuming.checked_until(until)
        failed = actions.resume_restored(until)
        tell(f"Sending has resumed. The original ran until {until.isoformat(timespec='seconds')}.")
        tell(f"Emails that it may have delivered, and that are now Failed: {failed:,}.")
    elif current_pause():
        actions.resume_moved()
        tell("Sending has resumed.")
    else:
        tell("Sending is not paused, so nothing was changed.")
