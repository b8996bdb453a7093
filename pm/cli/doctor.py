from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

import click
from flask import current_app, has_app_context
from redis import RedisError
from rq import Worker
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from pm import clock
from pm.app import create_app
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.database import connection, db, is_postgresql
from pm.extensions.encryption import readable
from pm.extensions.schema import require_current_schema
from pm.feedback.mailboxes.actions import check_mailbox
from pm.feedback.mailboxes.definition import login_of
from pm.feedback.models import Mailbox
from pm.health.checks import WORKER_SILENCE, findings
from pm.health.finding import Finding, Level, Topic
from pm.health.job_runs import last_runs
from pm.health.senders import check_senders
from pm.health.senders.verdict import State
from pm.health.storage import require_room, require_writable
from pm.jobs.connection import redis_connection, require_suitable_redis
from pm.jobs.tasks import SEND_QUEUE, TASK_QUEUE
from pm.outbox.actions import pause_if_restored
from pm.outbox.protocol.holds import Holds, usable_servers
from pm.rules.ruleset import rules_by_id
from pm.sending.smtp import check_connection
from pm.stores.lookup import base_url, sources_by_code, stores_by_id
from pm.stores.mail_server import MailServer
from pm.text import one_line
from pm.webhooks.models import Webhook

MAKES_ITS_OWN_APPLICATION = True  # the others refuse a database that is down or out of date

OK = "ok"
_COLOURS = {OK: "green", Level.NOTE: "blue", Level.WARNING: "yellow", Level.PROBLEM: "red"}
_AREAS = {
    Topic.WORKER: "Workers",
    Topic.MAIL_SERVER: "Mail server",
    Topic.MAILBOX: "Bounces",
    Topic.WEBHOOK: "Webhooks",
    Topic.SOURCE: "Sources",
    Topic.MATCHING: "Sources",
}


class CheckResult(NamedTuple):
    level: str
    words: str
    advice: str = ""


@click.command()
@click.option("--dkim-selector", default="", metavar="NAME", help="Where the DKIM key is, if not in a usual place.")
def doctor(dkim_selector: str) -> None:
    """Check the installation, and say what to do about each problem."""
    levels = set()
    with (current_app if has_app_context() else create_app(routes=False)).app_context():
        for area, results in _examine(dkim_selector):
            for result in results:
                levels.add(result.level)
                _print(area, result)
    if Level.PROBLEM in levels:
        raise SystemExit(1)


def _print(area: str, result: CheckResult) -> None:
    click.echo(f"{click.style(f'{result.level:8}', fg=_COLOURS[result.level])} {area:12} {one_line(result.words)}")
    if result.advice:
        click.echo(" " * 22 + one_line(result.advice))


def _examine(dkim_selector: str) -> Iterator[tuple[str, Sequence[CheckResult]]]:
    for area, check in (("Database", _database), ("Migrations", _migrations), ("Storage", _storage)):
        try:
            basis = check()
        except UserError as error:
            basis = CheckResult(Level.PROBLEM, str(error))
        yield area, [basis]
        if basis.level != OK:
            break
    yield "Redis", list(_redis())
    if basis.level != OK:
        yield "The rest", [CheckResult(Level.NOTE, "Workers, the mail server and the sources need the database.")]
        return
    pause_if_restored()
    found = findings()
    yield "Workers", [*_within("Workers", found), *_schedule()] or [CheckResult(OK, "A worker has run lately.")]
    yield "Mail server", [*_within("Mail server", found), *map(_mail_server, usable_servers())]
    yield "Senders", list(_senders(dkim_selector))
    yield "Bounces", [*_within("Bounces", found), *_mailboxes()]
    yield "Sending", [*_within("Sending", found), *_links()] or [CheckResult(OK, "Nothing holds emails back.")]
    yield "Sources", [*_secrets(), *_within("Sources", found)] or [_sources()]
    yield "Webhooks", [*_webhook_secrets(), *_within("Webhooks", found)]


def _within(area: str, found: Sequence[Finding]) -> list[CheckResult]:
    return [
        CheckResult(each.level, each.words, _advice(each))
        for each in found
        if _AREAS.get(each.topic, "Sending") == area
    ]


def _advice(finding: Finding) -> str:
    """The finding's advice, plus the place that a banner would link to."""
    if finding.topic == Topic.SOURCE:
        return f"{finding.advice} See {base_url()}/sources/{finding.about['source_id']}"
    if finding.topic == Topic.MATCHING:
        return f"{finding.advice} See {base_url()}/orders/{finding.about['order_id']}"
    return finding.advice


def _database() -> CheckResult:
    try:
        require_room()
        version = ".".join(map(str, connection().dialect.server_version_info or ()))
    except DBAPIError as error:
        advice = "Check that it is running, and DATABASE_URL." if is_postgresql() else "Check PM_DATA_DIR."
        return CheckResult(Level.PROBLEM, "It cannot be used: " + str(error.orig).partition("\n")[0], advice)
    return CheckResult(OK, f"{'PostgreSQL' if is_postgresql() else 'SQLite'} {version}, {db.engine.url.database}")


def _migrations() -> CheckResult:
    require_current_schema()
    return CheckResult(OK, "The database is up to date.")


def _storage() -> CheckResult:
    require_writable()
    return CheckResult(OK, "Orders can be stored.")


def _redis() -> Iterator[CheckResult]:
    if not environment().redis_url:
        yield CheckResult(
            Level.NOTE, "REDIS_URL is not set.", "“pm up” needs none. Set it to run workers of their own."
        )
        return
    try:
        require_suitable_redis()
        with redis_connection(timeout=5) as redis:
            redis.set("pm:probe", 1, ex=1)  # one that is full or a replica still answers reads
            workers = Worker.all(connection=redis)
    except UserError as error:
        yield CheckResult(Level.PROBLEM, str(error))
        return
    except RedisError as error:
        yield CheckResult(Level.PROBLEM, f"It cannot be used: {error}", "Check that it is running, and REDIS_URL.")
        return
    yield CheckResult(OK, f"It answers. Workers: {len(workers)}.")
    for queue in (SEND_QUEUE, TASK_QUEUE):
        if not any(queue in worker.queue_names() for worker in workers):
            yield CheckResult(Level.PROBLEM, f"No worker takes the queue “{queue}”.", "Start “pm worker”.")


def _schedule() -> Iterator[CheckResult]:
    runs, now = last_runs(), clock.now()
    if environment().redis_url and ("scheduler" not in runs or runs["scheduler"] < now - WORKER_SILENCE):
        yield CheckResult(Level.PROBLEM, "No scheduler has run in the last five minutes.", "Start “pm scheduler”.")
    if runs.get("prune", now) < now - timedelta(days=2):
        advice = "Look for its error in the worker's log, or run “pm prune”."
        yield CheckResult(Level.WARNING, f"The daily prune job last ran on {runs['prune']:%Y-%m-%d}.", advice)


def _mail_server(server: MailServer) -> CheckResult:
    whose = f"Store {stores_by_id()[server.store_id].code}: " if server.store_id else ""
    try:
        check_connection(server)
    except UserError as error:
        where = "SMTP_URL" if environment().smtp_url and not server.store_id else "Settings → Mail server"
        return CheckResult(Level.PROBLEM, f"{whose}{error}", f"Check that it is running, and {where}.")
    return CheckResult(OK, f"{whose}{server.host}:{server.port} {'takes the login' if server.username else 'answers'}.")


def _senders(dkim_selector: str) -> Iterator[CheckResult]:
    levels = {State.OK: OK, State.FAULTY: Level.WARNING, State.UNKNOWN: Level.NOTE}
    for domain in check_senders(dkim_selector):
        if not domain.verdicts:
            yield CheckResult(Level.NOTE, f"{domain.name} is reserved for examples, so it has no records to check.")
        for name, (state, words, record) in domain.verdicts.items():
            advice = f"TXT record for {record.name}: {record.value}" if record else ""
            yield CheckResult(levels[state], f"{name} of {domain.name}: {words}", advice)


def _mailboxes() -> Iterator[CheckResult]:
    mailboxes = db.session.scalars(select(Mailbox).order_by(Mailbox.id)).all()
    for code, login, folder in [(each.code, login_of(each), each.folder) for each in mailboxes]:
        try:
            check_mailbox(login, folder)
        except UserError as error:
            yield CheckResult(Level.WARNING, f"{code}: {error}", "See Settings → Bounce mailboxes.")
        else:
            yield CheckResult(OK, f"{code}: {login.host}:{login.port} takes the login, and has the folder.")


def _links() -> Iterator[CheckResult]:
    if Holds().rules_lacking_an_address:
        return  # a finding says so
    if any(rule.active and rule.optional for rule in rules_by_id().values()) and not base_url().startswith("https:"):
        advice = "Set PM_BASE_URL to the public https:// address. Mail apps offer one-click unsubscribing for no other."
        yield CheckResult(Level.WARNING, f"Unsubscribe links lead to {base_url()}.", advice)


def _secrets() -> Iterator[CheckResult]:
    for code, source in sources_by_code().items():
        for name, stored in (
            ("secret", source.encrypted_secret),
            ("embed secret", source.encrypted_embed_secret),
            ("connection code", source.encrypted_package_secret),
            ("API access", source.encrypted_credentials),
        ):
            yield from _unreadable(name, code, stored)


def _webhook_secrets() -> Iterator[CheckResult]:
    for code, stored in db.session.execute(select(Webhook.code, Webhook.encrypted_secret)):
        yield from _unreadable("secret", code, stored)


def _unreadable(name: str, code: str, stored: str | None) -> Iterator[CheckResult]:
    if stored and not readable(stored):
        words = f"The {name} of {code} was saved under another SECRET_KEY."
        yield CheckResult(Level.PROBLEM, words, f"Add that key to SECRET_KEY_FALLBACKS, or set the {name} anew.")


def _sources() -> CheckResult:
    if not sources_by_code():
        return CheckResult(Level.WARNING, "No shop is connected.", "Add one under Sources, or with “pm import”.")
    return CheckResult(OK, f"None is failing or quiet: {', '.join(sources_by_code())}.")
