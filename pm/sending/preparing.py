"""Reloads what claimed emails need, and decides which of them should still be sent."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from pm import clock
from pm.content.models import Template
from pm.extensions.bulk import one_of
from pm.extensions.database import connection
from pm.extensions.reason import Reason
from pm.orders.facts import facts_of
from pm.orders.items import Item
from pm.orders.lines import filled_lines_of, live_skus
from pm.orders.models import EventType, Order, OrderEvent, OrderState, same_order
from pm.outbox import reasons
from pm.outbox.frozen_text import frozen_templates
from pm.outbox.marketplaces import may_carry_links
from pm.outbox.models import Result, Status
from pm.outbox.protocol.claims import Claim
from pm.outbox.protocol.holds import Holds, diversion
from pm.outbox.protocol.outcomes import Outcome
from pm.outbox.queue import address_problem
from pm.outbox.relay_trouble.refusals import histories
from pm.outbox.suppression import Suppressions, optional_skip_reason
from pm.rendering import opt_out
from pm.rendering.attachments import (
    AttachedFile,
    CannotAttach,
    encloses_for_all_lines,
    files_to_attach,
    items_needing_documents,
    may_link_files,
)
from pm.rendering.context import RenderContext
from pm.rendering.emails import shows_lines
from pm.rendering.languages import TextLanguage, text_language
from pm.rendering.links import Link, PersonalLinks
from pm.rules.hours import within_hours
from pm.rules.links import needs_links, templates_by_id
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.sending.inline_pictures import inline_pictures
from pm.sending.prepared_email import PreparedEmail, sender_settings
from pm.stores.lookup import base_url, stores_by_id
from pm.stores.models import Store
from pm.stores.report_secret import has_report_secret
from pm.stores.settings import Settings

logger = logging.getLogger("pm.sending")
_ORDERS = select(Order).where(one_of(Order.id, "ids"))
_EVENTS = select(Order.id, OrderEvent.type, OrderEvent.ref, OrderEvent.details).join(OrderEvent, same_order(OrderEvent))


@dataclass(frozen=True)
class Released:
    """An email that was not attempted, and stays Pending."""

    claim: Claim
    until: datetime | None = None
    outage: Reason | None = None


def prepare(claims: Sequence[Claim]) -> list[PreparedEmail | Outcome | Released]:
    loader = _BatchLoader(claims)
    return [loader.prepare(claim) for claim in claims]


@dataclass(frozen=True)
class _SetUp:
    """What is the same for many emails of a claim."""

    settings: Settings
    diverted_to: str | None
    asks_for_reports: bool
    pictures: Mapping[str, bytes]
    needs_links: bool
    needs_lines: bool

    @classmethod
    def of(cls, rule: Rule, store: Store, template: Template, locale: str) -> "_SetUp":
        return cls(
            sender_settings(rule, store.id),
            diversion(store.id),
            has_report_secret(),
            inline_pictures(template, store),
            needs_links(rule, template),
            needs_lines=encloses_for_all_lines(rule) or shows_lines(template, store, locale),
        )


class _BatchLoader:
    def __init__(self, claims: Sequence[Claim]) -> None:
        order_ids = {order_id for claim in claims for order_id in (claim.order_id, *claim.order_ids)}
        with Session(connection()) as session:
            self.orders = {order.id: order for order in session.scalars(_ORDERS, {"ids": list(order_ids)})}
        self.live_skus = live_skus([id for id, order in self.orders.items() if order.state == OrderState.OPEN])
        self.shipments_and_invoices = _shipments_and_invoices(claims)
        self.suppressions = Suppressions(addresses={claim.recipient for claim in claims})
        self.frozen = frozen_templates([claim.mailing_id for claim in claims])
        self.histories = histories(claims)
        self.holds, self.base_url = Holds(), base_url()
        self.rules, self.stores, self.templates = rules_by_id(), stores_by_id(), templates_by_id()
        self.set_up = cache(_SetUp.of)

    @cached_property
    def lines(self) -> dict[int, list[Any]]:
        """Slow to load, and few emails need them."""
        return filled_lines_of(self.orders.values())

    def prepare(self, claim: Claim) -> PreparedEmail | Outcome | Released:
        try:
            return self._prepare(claim)
        except CannotAttach as error:
            return _failed(claim, error.reason)
        except SQLAlchemyError:
            raise
        except Exception as error:
            logger.exception("email=%s order=%s could not be prepared", claim.id, claim.order_id)
            return _failed(claim, reasons.UNEXPECTED.with_detail(repr(error)))

    def _prepare(self, claim: Claim) -> PreparedEmail | Outcome | Released:
        rule, store = self.rules.get(claim.rule_id), self.stores.get(claim.store_id)
        if not rule or not store:
            return _cancelled(claim, reasons.STORE_DELETED if rule else reasons.RULE_DELETED)
        if not (items := self._standing_items(claim)):
            return _cancelled(claim, reasons.ORDER_CLOSED.get(self.orders[claim.order_id].state, reasons.LINES_GONE))
        if skip_reason := self.suppressions.skip_reason(claim.buyer_key, store.id, rule.optional):
            return _cancelled(claim, skip_reason)
        consent = self.orders[claim.order_id].accepts_marketing
        if rule.optional and (skip_reason := optional_skip_reason(claim.recipient, consent, store.id)):
            return _cancelled(claim, skip_reason)
        if claim.bulk and not claim.forced and not self.orders[claim.order_id].email:
            return _cancelled(claim, reasons.ERASED)  # in the moment between a mailing's read and its insert
        if problem := address_problem(claim.recipient):
            return _failed(claim, problem)
        if self.holds.in_set_up(rule.id, store.id):  # since it was claimed
            return Released(claim)
        now = clock.now()
        resent_just_now = claim.forced and not claim.attempts
        if not resent_just_now and (opening := within_hours(rule.hours, now, store.timezone)) > now:
            return Released(claim, until=opening)
        if not (template := self.frozen.get(claim.mailing_id) or self.templates.get(rule.template_id)):
            return _failed(claim, reasons.TEMPLATE_DELETED)
        return self._prepared_email(claim, rule, store, template, items)

    def _standing_items(self, claim: Claim) -> list[Item]:
        live = self.live_skus
        return [
            item
            for item in claim.items
            if (key := (item["order_id"], item["line_id"])) in live and (claim.bulk or live[key] == item["sku"])
        ]

    def _prepared_email(
        self, claim: Claim, rule: Rule, store: Store, template: Template, items: list[Item]
    ) -> PreparedEmail:
        orders = {item["order_id"]: self.orders[item["order_id"]] for item in items}
        order = orders.get(claim.order_id) or max(orders.values(), key=lambda each: each.placed_at)
        language = text_language(rule, template, order, store)
        set_up = self.set_up(rule, store, template, language.locale)
        lines = self.lines[order.id] if set_up.needs_lines else []
        enclosed = items if claim.bulk else items_needing_documents(rule, order.id, facts_of(order, lines), items)
        with_links = may_carry_links(claim.recipient)
        may_link = may_link_files(rule, store, claim.recipient, self.holds)
        attached_files = files_to_attach(rule, enclosed, order, store, may_link)
        shipment_or_invoice = self.shipments_and_invoices.get((order.id, claim.trigger, claim.event_ref))
        has_links = with_links and (set_up.needs_links or any(each.linked for each in attached_files))
        personal_links = None
        if has_links or (may_link and any(each.document for each in attached_files)):
            personal_links = PersonalLinks.of(self.base_url, Link.to(order, rule.id, language.locale), orders.values())
        context = RenderContext(
            order,
            store,
            rule.name,
            items,
            attached_files,
            claim.trigger,
            shipment_or_invoice,
            lines=lines,
            locale=language.locale,
            with_links=with_links,
            asks_for_answer=bool(rule.choices),
            links=personal_links if has_links else None,
        )
        opt_out_url = inert_url = None
        if rule.optional:
            subscriber = opt_out.Subscriber(claim.recipient, store.id, language.locale, rule.id)
            opt_out_url = opt_out.opt_out_url(self.base_url, subscriber)
            inert_url = opt_out.inert_url(self.base_url, language.locale)
        return PreparedEmail(
            claim,
            rule,
            template,
            context,
            set_up.settings,
            orders,
            diverted_to=set_up.diverted_to,
            opt_out_url=opt_out_url,
            inert_url=inert_url,
            refusal_history=self.histories[claim.id],
            notes=list(_fallback_notes(language, attached_files)),
            asks_for_reports=set_up.asks_for_reports,
            pictures=set_up.pictures,
            spare_links=personal_links if may_link else None,
        )


def _fallback_notes(language: TextLanguage, attached_files: Sequence[AttachedFile]) -> Iterator[Reason]:
    if language.is_fallback:
        yield reasons.TEXT_IN_FALLBACK.with_detail(language.locale)
    for each in attached_files:
        if each.in_place_of and each.revision:
            languages = f"{each.in_place_of} → {each.revision.locale}"
            yield reasons.DOCUMENT_IN_FALLBACK.with_detail(f"{each.file.file_name} ({languages})")


def _shipments_and_invoices(claims: Sequence[Claim]) -> dict[tuple[int, str | None, str | None], Any]:
    """By the order's id, and the event's type and reference."""
    ids = [claim.order_id for claim in claims if claim.trigger not in (None, EventType.PLACED)]
    events = connection().execute(_EVENTS.where(Order.id.in_(ids))) if ids else ()
    return {(id, type, ref): details for id, type, ref, details in events}


def _cancelled(claim: Claim, reason: Reason) -> Outcome:
    return Outcome(claim, Status.CANCELLED, None, reason)


def _failed(claim: Claim, reason: Reason) -> Outcome:
    return Outcome(claim, Status.FAILED, Result.FAILED, reason)
