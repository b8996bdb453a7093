"""Says why an event that arrived fired no rule."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from flask_babel import gettext as _

from pm import clock
from pm.orders.models import EVENTS_WAIT_FOR, EventOutcome, OrderEvent
from pm.reports.wording import moment, trigger_name


def time_of(event: OrderEvent) -> datetime:
    return event.applied_at or event.received_at


def describe_loading(triggers: Sequence[OrderEvent]) -> Iterator[str]:
    yield _("This is a past order, loaded from a file or history. Loading sends nothing.")
    waiting = [event for event in triggers if event.outcome == EventOutcome.WAITING]
    if waiting and waiting[-1].received_at > clock.now() - EVENTS_WAIT_FOR:
        yield _(
            "%(event)s arrived on %(time)s, and waits for the shop to report the whole order.",
            event=trigger_name(waiting[-1].type),
            time=moment(waiting[-1].received_at),
        )


def describe_history_event(event: OrderEvent) -> str:
    return _(
        "%(event)s is dated %(time)s, before the source was connected. Events from before then send no email.",
        event=trigger_name(event.type),
        time=moment(event.occurred_at or event.received_at),
    )


def describe_failure(event: OrderEvent) -> str:
    facts = {"event": trigger_name(event.type), "time": moment(time_of(event))}
    if event.error:
        return _("Matching failed when %(event)s arrived on %(time)s: %(error)s", error=event.error, **facts)
    if event.outcome == EventOutcome.DISABLED:
        return _("The store was switched off when %(event)s arrived on %(time)s.", **facts)
    if event.outcome == EventOutcome.EXPIRED:
        return _("%(event)s arrived on %(time)s, and expired after waiting 30 days for its order.", **facts)
    if event.outcome == EventOutcome.CLOSED:
        return _("The buyer's data had been erased when %(event)s arrived on %(time)s.", **facts)
    return _("The order did not match when %(event)s arrived on %(time)s. The shop has changed it since.", **facts)
