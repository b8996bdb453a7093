"""The blocks that a checkout's success page shows. Nothing is queued and nothing is stored."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from pm import clock
from pm.catalogue.lookup import ProductRef, look_up
from pm.content.models import Block
from pm.content.personal_links import asks_for_links
from pm.content.sanitising import sanitise
from pm.extensions.cache import cached
from pm.extensions.database import db
from pm.extensions.paging import grouped
from pm.orders.facts import facts_of
from pm.orders.identity import stand_in_id
from pm.orders.items import Item, matched_items
from pm.orders.models import Order, OrderLine, OrderState
from pm.orders.rows import order_columns
from pm.orders.schema import OrderSnapshot
from pm.outbox.marketplaces import may_carry_links
from pm.outbox.protocol.holds import Holds
from pm.pictures.library import codes_in, with_addresses
from pm.rendering.context import RenderContext
from pm.rendering.languages import locale_of
from pm.rendering.links import Link, PersonalLinks
from pm.rendering.order_documents import offered_revisions
from pm.rules.models import Rule
from pm.rules.ruleset import SUCCESS_PAGE, MatchErrors, active_rules, rules_by_id
from pm.stores.lookup import base_url, store_id_for, stores_by_id
from pm.stores.models import Source, Store
from pm.stores.settings import settings

logger = logging.getLogger("pm.rendering")

MOST_REVISIONS_IN_A_LINK = 50


@dataclass(frozen=True)
class ShownBlock:
    rule: str  # its code
    html: str


@dataclass(frozen=True)
class _RuleMatch:
    rule: Rule
    order: Order
    items: list[Item]


def render_block(block: Block, context: RenderContext) -> str:
    """HTML that is safe on a shop's page. The block need not be saved. Raises TemplateError."""
    body = block.variant_for(context.store.id, context.formats.locale, context.store.locale)["body"]
    html = context.render(body)
    return sanitise(with_addresses(html, base_url()) if codes_in(body) else html)


def orders_for(source: Source, snapshots: Sequence[OrderSnapshot]) -> list[Order | None]:
    """Uses a posted order as it is. A bare id is looked up in this source alone, and gives None if unknown."""
    stored: dict[str, Order] = {}
    if ids := [snapshot.id for snapshot in snapshots if snapshot.lines is None]:
        query = select(Order).where(Order.source_id == source.id, Order.external_id.in_([*ids, *map(stand_in_id, ids)]))
        stored = {order.external_id: order for order in db.session.scalars(query.options(selectinload(Order.lines)))}
    return [
        stored.get(snapshot.id) or stored.get(stand_in_id(snapshot.id))
        if snapshot.lines is None
        else _unsaved_order(source, snapshot)
        for snapshot in snapshots
    ]


def blocks_for(orders: Sequence[Order]) -> list[ShownBlock]:
    """Renders each block once, in the order of the rules, with the items of all rules and orders that use it."""
    by_rule = sorted(_rule_matches(orders), key=lambda each: each.rule.id)
    by_block = grouped((each.rule.block_id, each) for each in by_rule)
    shown = (ShownBlock(found[0].rule.code, _html_of(found)) for found in by_block.values())
    return [block for block in shown if block.html]


def blocks_need_an_address() -> bool:
    """Whether a block that is shown has a personal link or a picture."""
    shown = (_blocks_by_id().get(rule.block_id) for rule in rules_by_id().values() if rule.active and rule.shows_block)
    return any(asks_for_links(block) or codes_in(*block.bodies) for block in shown if block)


def _rule_matches(orders: Sequence[Order]) -> Iterator[_RuleMatch]:
    rules = active_rules(SUCCESS_PAGE)
    look_up(ProductRef.of(order.source_id, line) for order in orders for line in order.lines)  # once for all orders
    # Its position stands in for the id, which a posted order lacks.
    for place, order in enumerate({order.external_id: order for order in orders}.values()):
        if order.state == OrderState.OPEN and order.store_id in stores_by_id() and settings(order.store_id).enabled:
            errors = MatchErrors(f"the success page of order {order.external_id}")
            for rule, matches in rules.match(facts_of(order), errors).items():
                yield _RuleMatch(rule, order, matched_items(place, matches))


def _html_of(found: Sequence[_RuleMatch]) -> str:
    rule, order = found[0].rule, found[0].order
    if not (block := _blocks_by_id().get(rule.block_id)):
        logger.warning("The rule %s shows nothing, since its block was deleted", rule.code)
        return ""
    items = {(item["order_id"], item["line_id"]): item for each in found for item in each.items}
    store = stores_by_id()[order.store_id]
    try:
        links = _links(rule, order, store) if asks_for_links(block) else None
        return render_block(block, RenderContext(order, store, rule.name, list(items.values()), links=links))
    except Exception as error:
        logger.error("The block %s of the rule %s failed: %s", block.code, rule.code, error)
        return ""


def _links(rule: Rule, order: Order, store: Store) -> PersonalLinks | None:
    if not may_carry_links(order.email or "") or not Holds().buyers_can_reach_us(store.id):
        return None
    link = Link.to(order, rule.id, locale_of(order, store))
    if link.order_id is None:
        revisions = offered_revisions(order, store, rule)[:MOST_REVISIONS_IN_A_LINK]
        link = link._replace(revision_ids=[each.id for each in revisions])
    return PersonalLinks.of(base_url(), link)


def _unsaved_order(source: Source, snapshot: OrderSnapshot) -> Order:
    return Order(
        source_id=source.id,
        external_id=snapshot.id,
        store_id=store_id_for(source, snapshot.store),
        state=OrderState.OPEN,
        lines=[OrderLine(**vars(line)) for line in snapshot.lines or ()],
        **order_columns(snapshot, clock.now()),
    )


@cached("content")
def _blocks_by_id(session: Session) -> Mapping[int | None, Block]:
    return {block.id: block for block in session.scalars(select(Block))}
