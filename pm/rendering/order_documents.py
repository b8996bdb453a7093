"""Which files an order's buyer is offered today, whether or not an email has carried them yet."""

from collections.abc import Iterator

from pm.documents.library import current_library
from pm.documents.models import Revision
from pm.matching.facts import OrderFacts
from pm.orders.facts import facts_of
from pm.orders.items import matched_items
from pm.orders.models import EventType, Order, OrderState
from pm.rendering.languages import DocumentLanguages
from pm.rules.documents import purchased_lines
from pm.rules.models import Rule
from pm.rules.ruleset import MatchErrors, active_rules, rules_by_id
from pm.stores.models import Store


def offered_revisions(order: Order, store: Store, linking_rule: Rule | None) -> list[Revision]:
    """The documents of the rule that gave the link, and of those that send at Order Placed.

    What other rules send on payment or shipment is not offered before then.
    """
    if order.state != OrderState.OPEN or not current_library().documents:
        return []
    facts = facts_of(order)
    kinds = {linking_rule: linking_rule.document_kinds or _kinds_that_no_rule_sends()} if linking_rule else {}
    for rule in active_rules(EventType.PLACED).match(facts, MatchErrors(f"the page of order {order.external_id}")):
        kinds.setdefault(rule, rule.document_kinds)
    found = (_revisions(rule, each, facts, DocumentLanguages.of(rule, order, store)) for rule, each in kinds.items())
    return list(dict.fromkeys(revision for revisions in found for revision in revisions))


def _kinds_that_no_rule_sends() -> list[str]:
    sent = {kind for rule in rules_by_id().values() for kind in rule.document_kinds}
    return [kind for kind in current_library().kinds if kind not in sent]


def _revisions(rule: Rule, kinds: list[str], facts: OrderFacts, languages: DocumentLanguages) -> Iterator[Revision]:
    library = current_library()
    for item in matched_items(0, rule.conditions.check(facts).matches) if kinds else ():
        lines = purchased_lines(rule, facts, item["line_id"]) if library.has_conditions(kinds) else ()
        for kind in kinds:
            for document in library.documents_for(item["skus"], kind, lines):
                yield from languages.files_of(document)
