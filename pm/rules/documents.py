"""Which of the library's documents belong to the items that a rule has matched."""

from collections.abc import Iterable, Sequence

from pm.documents.library import current_library
from pm.documents.models import Document
from pm.matching.candidates import Line
from pm.matching.facts import OrderFacts
from pm.orders.facts import load_facts
from pm.orders.items import Item
from pm.rules.models import Rule


class ItemDocuments:
    """Loads the items' orders only if a document of the rule's kinds has conditions. SKUs decide for all others."""

    def __init__(self, rule: Rule, items: Iterable[Item]) -> None:
        self._rule, self._library = rule, current_library()
        needs_lines = self._library.has_conditions(rule.document_kinds)
        orders = load_facts({item["order_id"] for item in items} if needs_lines else ())
        self._facts = {order.id: facts for order, facts in orders}

    def of(self, item: Item, *kinds: str) -> list[Document]:
        facts = self._facts.get(item["order_id"])
        lines = purchased_lines(self._rule, facts, item["line_id"]) if facts else ()
        return [each for kind in kinds for each in self._library.documents_for(item["skus"], kind, lines)]


def purchased_lines(rule: Rule, facts: OrderFacts, line_id: str) -> Sequence[Line]:
    """A matched line, and its parts if the rule looks at parts."""
    return [
        member.line
        for each in facts.candidates
        if each.line.id == line_id
        for member in (each.family() if rule.match_children else [each])
    ]
