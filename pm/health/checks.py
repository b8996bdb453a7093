"""What needs attention. The banners, `pm doctor`, the metrics and the daily report all ask here."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from flask_babel import format_datetime, format_decimal, format_timedelta, ngettext
from flask_babel import gettext as _
from sqlalchemy import ColumnElement, and_, exists, func, select

from pm import clock
from pm.documents.models import Revision
from pm.documents.pdfs import MAX_PDF_BYTES
from pm.environment import environment
from pm.extensions.database import connection, database_time
from pm.feedback.mailboxes.polling import failing_mailboxes
from pm.health.figures import Backlog, backlog
from pm.health.finding import Finding, Level, Topic
from pm.health.job_runs import last_runs
from pm.intake.source_health import source_problems
from pm.orders.models import EVENTS_WAIT_FOR, Order, OrderEvent, same_order
from pm.outbox.delivery.mailing_pause import paused_mailings
from pm.outbox.models import IS_PENDING, Email
from pm.outbox.protocol.holds import Hold, Holds, diversion, server_or_hold
from pm.outbox.restores.pause import MOVED, current_pause
from pm.rendering.success_page import blocks_need_an_address
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import stores_by_id
from pm.stores.mail_server import SHARED, servers_in_use
from pm.stores.models import Store
from pm.stores.settings import settings
from pm.webhooks.posting import failing_webhooks

WORKER_SILENCE = timedelta(minutes=5)  # the send job runs every minute
ERRORS_SHOWN_FOR = timedelta(days=3)  # outlasts a weekend
_STORES_NAMED = 3


def findings(errors_since: datetime | None = None) -> list[Finding]:
    """The most serious first. It takes the same few queries however much is stored."""
    now, holds = clock.now(), Holds()
    found = [
        *_paused_after_restore(),
        *_mail_server(),
        *_senders(),
        *_missing_address(holds),
        *_worker(now),
        *_delays(holds, now),
        *_paused_mailings(),
        *_switched_off(),
        *_test_mode(),
        *_matching_errors(errors_since or now - ERRORS_SHOWN_FOR),
        *_sources(),
        *_mailboxes(),
        *_webhooks(),
    ]
    return sorted(found, key=lambda finding: list(Level).index(finding.level))


def _paused_after_restore() -> Iterator[Finding]:
    if (pause := current_pause()) and pause.sign == MOVED:
        advice = _("It takes no orders and sends nothing. Set DATABASE_URL to the new one, and restart.")
        yield Finding(Topic.MOVED, Level.PROBLEM, f"{MOVED.translated()}.", advice)
    elif pause:
        words = _("Sending is paused, since the database was restored or copied.")
        advice = _(
            "%(sign)s. Since %(time)s, orders are still stored, but emails wait until an admin resumes "
            "sending or runs “pm resume”.",
            sign=pause.sign.translated(),
            time=format_datetime(pause.since, "long"),
        )
        yield Finding(Topic.RESTORE, Level.PROBLEM, words, advice)


def _mail_server() -> Iterator[Finding]:
    for id, store_ids in servers_in_use().items():
        if (hold := server_or_hold(store_ids[0])) == Hold.NO_MAIL_SERVER:
            words, advice = _("No mail server is set."), _("Emails wait until you set one.")
        elif isinstance(hold, Hold):
            words = _("The mail server's password was saved under another SECRET_KEY.")
            advice = _("Emails wait until you enter it again, or add that key to SECRET_KEY_FALLBACKS.")
        else:
            continue
        yield _of_server(Topic.MAIL_SERVER, id, words, advice)


def _of_server(topic: Topic, server_id: int, words: str, advice: str) -> Finding:
    stores = [stores_by_id()[store_id] for store_id in servers_in_use()[server_id]]
    if len(stores) < len(stores_by_id()):
        words += " " + _("This concerns only %(stores)s.", stores=_names(stores))
    return Finding(topic, Level.PROBLEM, words, advice, {} if server_id == SHARED else {"store": stores[0].code})


def _senders() -> Iterator[Finding]:
    if stores := [store for store in _stores_in_use() if not settings(store.id).sender_email]:
        words = _("No sender address is set."), _("No sender address is set for %(stores)s.", stores=_names(stores))
        yield _of_stores(Topic.SENDER, Level.PROBLEM, stores, words, _("Emails wait until you enter one."))


def _missing_address(holds: Holds) -> Iterator[Finding]:
    """Asks for the public address, once a rule needs it."""
    if all(map(holds.buyers_can_reach_us, stores_by_id())):
        return
    waiting = connection().scalar(select(exists().where(IS_PENDING, holds.held_for_its_link())))
    too_large_to_attach = exists().where(Revision.current, Revision.size > MAX_PDF_BYTES)
    if waiting or any(rules_by_id()[id].active for id in holds.rules_lacking_an_address):
        advice = _(
            "Emails with a personal or unsubscribe link wait until you enter it in the settings, or set PM_BASE_URL."
        )
    elif blocks_need_an_address() or connection().scalar(select(too_large_to_attach)):
        advice = _(
            "Documents over 20 MB, and a success block's links and pictures, cannot reach buyers until you enter it "
            "in the settings, or set PM_BASE_URL."
        )
    else:
        return
    yield Finding(
        Topic.PUBLIC_ADDRESS, Level.PROBLEM if waiting else Level.WARNING, _("No public address is set."), advice
    )


def _worker(now: datetime) -> Iterator[Finding]:
    last = max((at for name, at in last_runs().items() if name in ("send", "worker")), default=None)
    if last and last >= now - WORKER_SILENCE:
        return
    if connection().scalar(select(exists().where(Email.lease_until > database_time()))):
        return  # one is at work, and the mail server may take ten minutes to answer it
    words = _("No worker has run yet.")
    if last:
        words = _("The last worker ran %(time_ago)s.", time_ago=_time_ago(last, now))
    advice = _("Emails wait until you start “pm up”, or “pm worker” and “pm scheduler”.")
    yield Finding(Topic.WORKER, Level.PROBLEM, words, advice)


def _delays(holds: Holds, now: datetime) -> Iterator[Finding]:
    for server_id, outage in holds.outages.items():
        reason = outage.error.without_detail().translated()
        words = _(
            "Emails are waiting because of a mail server outage that began %(time_ago)s.",
            time_ago=_time_ago(outage.since, now),
        )
        advice = _("%(reason)s. The emails are sent automatically when the mail server works again.", reason=reason)
        yield _of_server(Topic.OUTAGE, server_id, words, advice)
    if not holds.outages and (waiting := backlog(holds)).takes:
        yield _rate_limit(waiting)


def _rate_limit(waiting: Backlog) -> Finding:
    words = ngettext(
        "Emails are waiting because the sending rate is %(pace)s email a minute.",
        "Emails are waiting because the sending rate is %(pace)s emails a minute.",
        settings().batch_size,
        pace=format_decimal(settings().batch_size),
    )
    # The threshold keeps 100 minutes from being rounded to 2 hours.
    values = {"count": format_decimal(waiting.size), "duration": format_timedelta(waiting.takes, threshold=3)}
    if waiting.capped:
        advice = _("The backlog of over %(count)s will take more than %(duration)s.", **values)
    else:
        advice = _("The backlog of %(count)s will take about %(duration)s.", **values)
    return Finding(Topic.PACE, Level.NOTE, words, advice)


def _paused_mailings() -> Iterator[Finding]:
    for id, reason in paused_mailings():
        words = _("Mailing #%(number)s: %(reason)s.", number=id, reason=reason.translated())
        advice = _("Its emails wait until you resume or stop it.")
        yield Finding(Topic.MAILING, Level.PROBLEM, words, advice, {"mailing_id": id})


def _switched_off() -> Iterator[Finding]:
    if stores := [store for store in stores_by_id().values() if not settings(store.id).enabled]:
        words = _("Messaging is switched off."), _("Messaging is switched off for %(stores)s.", stores=_names(stores))
        advice = _("Orders are stored, but nothing is queued, sent or shown.")
        yield _of_stores(Topic.SWITCHED_OFF, Level.WARNING, stores, words, advice)


def _test_mode() -> Iterator[Finding]:
    if forced := environment().test_mode_recipient:
        advice = _("Emails go to %(address)s, not to buyers.", address=forced)
        yield Finding(Topic.TEST_MODE, Level.WARNING, _("PM_TEST_MODE_RECIPIENT keeps Test Mode on."), advice)
        return
    by_recipient: dict[str | None, list[Store]] = {}
    for store in _stores_in_use():
        if settings(store.id).test_mode:
            by_recipient.setdefault(diversion(store.id), []).append(store)
    for recipient, stores in by_recipient.items():
        words = _("Test Mode is on."), _("Test Mode is on for %(stores)s.", stores=_names(stores))
        level, advice = Level.PROBLEM, _("Emails wait until you enter its recipient, or switch it off.")
        if recipient:
            level, advice = Level.WARNING, _("Emails go to %(address)s, not to buyers.", address=recipient)
        yield _of_stores(Topic.TEST_MODE, level, stores, words, advice)


def failed_matching(since: datetime) -> ColumnElement[bool]:
    """Selects the events that a rule could not be checked against."""
    recent = and_(OrderEvent.received_at >= since - EVENTS_WAIT_FOR, OrderEvent.applied_at >= since)
    return and_(OrderEvent.error.is_not(None), recent)


def _matching_errors(since: datetime) -> Iterator[Finding]:
    orders = (
        select(func.count(Order.id.distinct()), func.max(Order.id))
        .select_from(OrderEvent)
        .join(Order, same_order(OrderEvent))
    )
    count, newest = connection().execute(orders.where(failed_matching(since))).one()
    if count:
        words = ngettext(
            "Matching failed for %(count)s recent order.",
            "Matching failed for %(count)s recent orders.",
            count,
            count=format_decimal(count),
        )
        advice = _("An email may be missing. Open the order to see the error and to send the email.")
        yield Finding(Topic.MATCHING, Level.PROBLEM, words, advice, {"order_id": newest})


def _sources() -> Iterator[Finding]:
    for problem in source_problems():
        name = problem.source.name
        level, words = {
            "failing": (Level.PROBLEM, _("The source %(name)s is failing.", name=name)),
            "quiet": (Level.WARNING, _("The source %(name)s has gone quiet.", name=name)),
            "unmapped": (Level.NOTE, _("The source %(name)s has a new store.", name=name)),
        }[problem.kind]
        yield Finding(Topic.SOURCE, level, words, problem.message, {"source_id": problem.source.id})


def _mailboxes() -> Iterator[Finding]:
    for id, code, error in failing_mailboxes():
        words = _("The bounce mailbox %(name)s cannot be read.", name=code)
        advice = f"{error.without_detail().translated()}."
        yield Finding(Topic.MAILBOX, Level.WARNING, words, advice, {"mailbox_id": id})


def _webhooks() -> Iterator[Finding]:
    for id, code, error in failing_webhooks():
        words, advice = _("The webhook %(name)s is failing.", name=code), f"{error.without_detail().translated()}."
        yield Finding(Topic.WEBHOOK, Level.WARNING, words, advice, {"webhook_id": id})


def _stores_in_use() -> list[Store]:
    return [store for store in stores_by_id().values() if settings(store.id).enabled]


def _of_stores(topic: Topic, level: Level, stores: Sequence[Store], words: tuple[str, str], advice: str) -> Finding:
    """`words` has two sentences: one for all stores, and one for only some."""
    if len(stores) == len(stores_by_id()):
        return Finding(topic, level, words[0], advice)
    return Finding(topic, level, words[1], advice, {"store": stores[0].code} if len(stores) == 1 else {})


def _names(stores: Sequence[Store]) -> str:
    names = ", ".join(store.name for store in stores[:_STORES_NAMED])
    others = len(stores) - _STORES_NAMED
    return _("%(names)s and %(count)s more", names=names, count=others) if others > 0 else names


def _time_ago(moment: datetime, now: datetime) -> str:
    return str(format_timedelta(min(moment - now, timedelta(seconds=-1)), add_direction=True))
