"""Takes a source's events: stores their orders, counts each event once, and queues the matching rules' emails."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pm.intake.entering import IMPORTED, enter_event, is_overdue
from pm.intake.platforms.extras import keeping_facts
from pm.intake.shipments import keep_added_lines_out
from pm.intake.triggers import EarlierOrder, facts_for
from pm.matching.candidates import live_line_ids
from pm.matching.matcher import Match
from pm.orders.batch import OrderBatch
from pm.orders.facts import facts_of_record
from pm.orders.items import matched_items
from pm.orders.models import TRIGGERS, EventOutcome, EventType, OrderState
from pm.orders.record import EventRecord, OrderRecord
from pm.orders.schema import Event, PlatformEvent, shipped_quantities
from pm.outbox import ledger
from pm.outbox.follow_ups.queueing import move_follow_ups
from pm.outbox.follow_ups.reorders import cancel_reordered
from pm.outbox.following import follow_orders
from pm.outbox.models import Email
from pm.outbox.queue import NewEmail, due_after, queue_once
from pm.outbox.restores.doubts import fail_if_original_sent
from pm.rules.models import Rule
from pm.rules.ruleset import MatchErrors, active_rules
from pm.stores.lookup import store_id_for, stores_by_id
from pm.stores.models import Source, SourceKind
from pm.stores.settings import settings
from pm.stores.sources import has_uneven_reports


@dataclass
class EventResult:
    order: str
    outcome: Literal["stored", "stale", "waiting"]
    queued: list[str] = field(default_factory=list)  # rule codes


@dataclass
class _Hit:
    """A rule that an event has fired. It becomes an email once the order has an id."""

    rule: Rule
    record: OrderRecord
    event: EventRecord
    matches: list[Match]
    due_at: datetime
    result: EventResult

    def new_email(self) -> NewEmail:
        record, event = self.record, self.event
        assert record.snapshot
        items = matched_items(record.id, self.matches, shipped_quantities(event.details))
        address = record.snapshot.customer.email.strip()
        return NewEmail(self.rule, record.id, record.store_id, address, items, self.due_at, event.type, event.ref)


def take_events(source: Source, events: Sequence[Event]) -> list[EventResult]:
    """Acts as if the events came one by one. The caller commits, and only then may answer the shop."""
    active_rules(EventType.PLACED)  # builds every trigger's index if a rule has changed, before any lock is held
    intake = _Intake(source, OrderBatch(source.id, [event.order for event in events]))
    results = [intake.take(event) for event in events]
    intake.save()
    return results


class _Intake:
    def __init__(self, source: Source, order_batch: OrderBatch) -> None:
        self.source, self.order_batch, self.now = source, order_batch, order_batch.now
        self.hits: dict[tuple[str, int], _Hit] = {}
        self.edits: dict[str, str] = {}  # the replaced order by the one that replaces it
        self.placed: list[OrderRecord] = []  # live, and reported as placed just now
        self.may_have_emails: set[str] = set()
        self.restored: set[str] = set()  # open again, or with a line that did not count before

    def take(self, event: Event) -> EventResult:
        snapshot = event.order
        record = self._record_named(snapshot.id)
        if record.loaded and not _has_lines_of(event.shipment.model_dump() if event.shipment else None, record):
            record = self.order_batch[snapshot.id]  # it waits for the shop's own report
        if has_uneven_reports(self.source):
            event = keeping_facts(event, record)
            snapshot = event.order
        result = EventResult(snapshot.id, "stored")
        if record.snapshot:
            self.may_have_emails.add(record.external_id)
        before = EarlierOrder.of(record) if record.snapshot and not record.loaded else None
        last_snapshot_at = record.snapshot_at
        if snapshot.lines is not None:
            # Without a time of its own, a first report must not undo an update that overtook it.
            at = snapshot.updated_at or (None if event.type == EventType.PLACED.value else self.now)
            if not self.order_batch.report(snapshot, at, store_id_for(self.source, snapshot.store)):
                result.outcome = "stale"
            elif before:
                keep_added_lines_out(record, [line.id for line in before.facts.lines], snapshot.updated_at)
            if snapshot.replaces and snapshot.replaces != snapshot.id:
                replaced = self._record_named(snapshot.replaces)
                replaced.note(EventType.REPLACED, self.now)
                self.edits[snapshot.id] = replaced.external_id
        if isinstance(event, PlatformEvent) and event.may_reopen:
            if event.type == EventType.CANCELLED and result.outcome == "stale":
                return result  # the order has been reopened since
            # An earlier release stored some snapshots as cancelled for good. A repeat of one reopens nothing.
            has_changed = record.snapshot_at != last_snapshot_at or not (before and live_line_ids(before.facts.lines))
            if event.type != EventType.CANCELLED and result.outcome != "stale" and has_changed:
                self._reopen(record)
        own = enter_event(record, event, self.now)
        # Loading sends nothing, so what waited before a load goes on waiting for the shop's own report.
        for waiting in [own] if record.loaded else list(record.events.values()):
            if waiting.outcome == EventOutcome.WAITING and _can_apply(waiting, record):
                self._apply(waiting, record, result)
        if own.outcome == EventOutcome.WAITING:
            result.outcome = "waiting"
        if before:
            self._match_again(record, before, result)
        return result

    def save(self) -> None:
        parts = self.order_batch.save_all_but_parts()
        for old, new in self.order_batch.renamed.items():
            ledger.rename(self.source.id, old, new)
        for replacement, replaced in self.edits.items():
            ledger.inherit(self.source.id, replaced, replacement)
        queued = queue_once(self.source.id, {key: hit.new_email() for key, hit in self.hits.items()}, along=parts)
        for key, hit in self.hits.items():
            if key in queued:
                hit.result.queued.append(hit.rule.code)
        fail_if_original_sent(Email.order_id, {self.hits[key].record.id for key in queued})
        affected = self.may_have_emails | {*self.edits.values(), *self.order_batch.renamed.values()}
        records = (self.order_batch[external_id] for external_id in affected)
        follow_orders(
            [record for record in records if record.snapshot and (record.unsaved or record.unsaved_events)],
            {(hit.record.id, hit.rule.id): hit.due_at for hit in self.hits.values()},
            {self.order_batch[external_id].id for external_id in self.restored},
        )
        move_follow_ups([record.id for each in self.edits.values() if (record := self.order_batch[each]).snapshot])
        cancel_reordered(self.placed)

    def _record_named(self, external_id: str) -> OrderRecord:
        """Only the events API may name a loaded order by its number. A platform has ids of its own."""
        if self.source.kind == SourceKind.API:
            return self.order_batch.by_id_or_number(external_id)
        return self.order_batch[external_id]

    def _reopen(self, record: OrderRecord) -> None:
        """Withdraws the order's cancellation. The triggers that came while it was cancelled count now."""
        if record.state == OrderState.CANCELLED:
            record.withdraw(record.events[EventType.CANCELLED, ""], self.now)
            for event in record.events.values():
                if event.outcome == EventOutcome.CLOSED:
                    event.outcome, event.received_at = EventOutcome.WAITING, self.now

    def _match_again(self, record: OrderRecord, before: EarlierOrder, result: EventResult) -> None:
        """Lets what has changed meet the rules of the triggers that the order has had."""
        if before.is_restored(record):
            self.restored.add(record.external_id)
        if record.state != OrderState.OPEN or record.erased or not settings(record.store_id).enabled:
            return
        facts = facts_of_record(record)
        for key, earlier in before.triggers.items():
            trigger = record.events[key]
            if trigger.outcome == EventOutcome.COUNTED and facts_for(trigger, facts) != earlier:
                self._fire_rules(trigger, record, result, before)

    def _apply(self, event: EventRecord, record: OrderRecord, result: EventResult) -> None:
        event.outcome = self._outcome(event, record)
        event.applied_at = None if event.outcome == EventOutcome.EXPIRED else self.now
        if event.type in TRIGGERS and event.outcome == EventOutcome.COUNTED:
            self._fire_rules(event, record, result)
        if event.type == EventType.PLACED and event.outcome in (EventOutcome.COUNTED, EventOutcome.DISABLED):
            self.placed.append(record)
        record.put(event)

    def _outcome(self, event: EventRecord, record: OrderRecord) -> EventOutcome:
        if event.type not in TRIGGERS:
            return EventOutcome.COUNTED
        if is_overdue(event, self.now):
            return EventOutcome.EXPIRED
        if self.source.kind != SourceKind.API and event.occurred_at and event.occurred_at < self.source.connected_at:
            return EventOutcome.HISTORY
        if (placed := record.events.get((EventType.PLACED, ""))) and placed.details == IMPORTED:
            return EventOutcome.HISTORY
        if record.state != OrderState.OPEN or record.erased:
            return EventOutcome.CLOSED
        return EventOutcome.COUNTED if settings(record.store_id).enabled else EventOutcome.DISABLED

    def _fire_rules(
        self, event: EventRecord, record: OrderRecord, result: EventResult, before: EarlierOrder | None = None
    ) -> None:
        """With `before`, the trigger has counted already, and only what has changed since can fire a rule."""
        # The caches are read outside the try blocks: a database error must never be swallowed.
        rules, store = active_rules(event.type), stores_by_id().get(record.store_id)
        errors = MatchErrors(f"order {record.external_id} of source {self.source.code}")
        try:
            found = rules.match(facts := facts_for(event, facts_of_record(record)), errors)
        except Exception as error:
            errors("the order", error)
            found = {}
        for rule, matches in found.items():
            try:
                if before and not before.fires(rule, matches, event, facts, self.now):
                    continue
                due_at = due_after(self.now, rule, store)
                self.hits.setdefault((record.external_id, rule.id), _Hit(rule, record, event, matches, due_at, result))
            except Exception as error:
                errors(f"rule {rule.code}", error)
        if errors.messages:
            event.error = "\n".join(errors.messages[:20])
            record.put(event)


def _can_apply(event: EventRecord, record: OrderRecord) -> bool:
    if record.loaded and event.type == EventType.SHIPPED:
        return _has_lines_of(event.details, record)
    return record.snapshot is not None


def _has_lines_of(shipment: dict[str, Any] | None, record: OrderRecord) -> bool:
    """A file's lines lack the shop's ids, so a shipment would be used up on lines that it cannot find."""
    return set(shipped_quantities(shipment) or ()) <= {line.id for line in record.lines}
