"""When each source is asked for its next page. A page and the cursor past it are committed together."""

import logging
from datetime import timedelta
from typing import Any

from sqlalchemy import select, update

from pm import clock
from pm.catalogue.saving import save_products
from pm.extensions.database import connection, db, insert_if_absent, replacing
from pm.extensions.encryption import UnreadableSecret
from pm.intake import reasons
from pm.intake.notifications import receiving
from pm.intake.polling import products, woocommerce
from pm.intake.polling.client import PollFailed
from pm.intake.polling.cursor import OVERLAP, Cursor
from pm.intake.polling.models import FAILED_POLLS, Poll, Purpose
from pm.intake.polling.pages import APIS, Page, fetch_page, load_page
from pm.stores.lookup import sources_by_code
from pm.stores.models import Source, SourceKind
from pm.stores.sources import is_polled

logger = logging.getLogger("pm.intake")

INTERVAL = timedelta(minutes=1)
PRODUCTS_INTERVAL = timedelta(minutes=15)
LEASE = timedelta(minutes=2)
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 15, 900
TRIES_FOR_A_RECORD = 3


def due(purpose: Purpose) -> list[int]:
    """Source ids. A source that has just been given credentials has no row yet, and is due for all but history."""
    if not (polled := _polled_sources()):
        return []
    now = clock.now()
    times = dict(connection().execute(select(Poll.source_id, Poll.due_at).filter_by(purpose=purpose)).all())
    without_row = None if purpose == Purpose.HISTORY else now
    return [source_id for source_id in polled if (due_at := times.get(source_id, without_row)) and due_at <= now]


def step(source_id: int, purpose: Purpose) -> None:
    source = _polled_sources().get(source_id)
    if not source or not (claimed := _claim(source, purpose)):
        return
    cursor, failures = claimed
    try:
        if purpose == Purpose.PRODUCTS:
            _take_products(source, cursor)
        else:
            _commit_page(source, purpose, fetch_page(source, cursor, may_give_up=failures + 1 >= TRIES_FOR_A_RECORD))
    except PollFailed as failure:
        _back_off(source, purpose, failures + 1, failure)
    except UnreadableSecret:
        _back_off(source, purpose, failures + 1, PollFailed(reasons.OTHER_KEY))
    except Exception:
        _back_off(source, purpose, failures + 1, PollFailed(reasons.POLL_CRASHED))
        raise


def poll_soon(source: Source) -> None:
    """Ends any pause, as when the credentials have been put right."""
    unfinished = update(Poll).where(Poll.source_id == source.id, Poll.due_at.is_not(None))
    connection().execute(unfinished.values(due_at=clock.now(), failures=0, error=None))


def start_history(source: Source) -> None:
    row = {"source_id": source.id, "purpose": Purpose.HISTORY, "cursor": {}, "due_at": clock.now()}
    connection().execute(replacing(Poll, "source_id", "purpose"), row)


def check_access(source: Source) -> None:
    """Tries each request that a poll will make. Call it with no transaction open."""
    APIS[source.kind].check_access(source, Cursor(since=clock.now()))


def note_failed_test(source: Source, failure: PollFailed) -> None:
    """The source counts as failing at once, and until a poll works."""
    _make_row(source, Purpose.CHANGES)
    poll = update(Poll).filter_by(source_id=source.id, purpose=Purpose.CHANGES)
    connection().execute(poll.values(due_at=clock.now() + INTERVAL, failures=FAILED_POLLS, error=failure.reason))


def _make_row(source: Source, purpose: Purpose) -> None:
    first = Cursor(since=source.connected_at - OVERLAP if purpose == Purpose.CHANGES else None)
    row = {"source_id": source.id, "purpose": purpose, "cursor": first.model_dump(mode="json"), "due_at": clock.now()}
    connection().execute(insert_if_absent(Poll), row)


def _polled_sources() -> dict[int, Source]:
    return {source.id: source for source in sources_by_code().values() if is_polled(source)}


def _claim(source: Source, purpose: Purpose) -> tuple[Cursor, int] | None:
    if purpose != Purpose.HISTORY:
        _make_row(source, purpose)
    key, now = {"source_id": source.id, "purpose": purpose}, clock.now()
    claim = update(Poll).filter_by(**key).where(Poll.due_at <= now).values(due_at=now + LEASE)
    row = connection().execute(claim.returning(Poll.cursor, Poll.failures)).first()
    db.session.commit()
    return (Cursor.model_validate(row.cursor), row.failures) if row else None


def _commit_page(source: Source, purpose: Purpose, page: Page) -> None:
    cursor, now = page.cursor, clock.now()
    progress: dict[str, Any] = {"due_at": now, "failures": 0, "error": None}
    if purpose == Purpose.HISTORY:
        progress["loaded"] = Poll.loaded + load_page(source, page.parsed_payloads)
        if cursor.topic:  # past the orders
            progress |= {"due_at": None, "finished_at": now}
    else:
        if cursor.topic == len(APIS[source.kind].TOPICS):
            cursor = cursor.next_round()
            progress |= {"due_at": now + INTERVAL, "finished_at": now}
            if source.kind == SourceKind.WOOCOMMERCE:  # asked before the page opens a transaction
                progress["disabled_webhooks"] = ", ".join(woocommerce.disabled_webhooks(source)) or None
        receiving.take(source, page.parsed_payloads)
    _commit(source, purpose, cursor=cursor.model_dump(mode="json"), **progress)


def _take_products(source: Source, cursor: Cursor) -> None:
    entries, cursor = products.FETCHERS[source.kind](source, cursor)
    save_products(source.id, entries)
    now = clock.now()
    progress: dict[str, Any] = {"due_at": now, "failures": 0, "error": None}
    if cursor.topic:  # past the last page
        cursor = products.next_round(cursor)
        progress |= {"due_at": now + PRODUCTS_INTERVAL, "finished_at": now}
    _commit(source, Purpose.PRODUCTS, cursor=cursor.model_dump(mode="json"), **progress)


def _back_off(source: Source, purpose: Purpose, failures: int, failure: PollFailed) -> None:
    db.session.rollback()
    pause = min(max(FIRST_PAUSE_SECONDS * 2 ** min(failures - 1, 10), failure.retry_after), LONGEST_PAUSE_SECONDS)
    logger.warning("Polling %s failed, and goes on in %s seconds. %s", source.code, pause, failure)
    _commit(source, purpose, due_at=clock.now() + timedelta(seconds=pause), failures=failures, error=failure.reason)


def _commit(source: Source, purpose: Purpose, **values: Any) -> None:
    connection().execute(update(Poll).filter_by(source_id=source.id, purpose=purpose).values(**values))
    db.session.commit()
