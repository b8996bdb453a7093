"""Which rules cover the SKUs that were sold, and which of those SKUs lack a document."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pm.documents.library import Library, current_library
from pm.documents.models import Document
from pm.matching.candidates import Line, skus_of
from pm.matching.patterns import fold
from pm.rendering.languages import DocumentLanguages, locale_of
from pm.reports.sales import Sale, SoldSku, rules_covering
from pm.rules.documents import purchased_lines
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import stores_by_id


class Cover(NamedTuple):
    rule: Rule
    partly: bool  # it leaves out a store, a customer group, the SKU as a part, or sales that fail a condition


@dataclass(frozen=True)
class Gap:
    """A SKU that was sold in languages for which it has no file."""

    sold: SoldSku
    locales: set[str] = field(default_factory=set)
    documents: set[Document] = field(default_factory=set)  # those that it has, and that lack the file
    rules: set[Rule] = field(default_factory=set)  # those whose emails need it


def covers_of(sold: SoldSku) -> list[Cover]:
    return covers_among([_rules_for(sale, sold) for sale in sold.sales if not sale.repeats_line_above])


def covers_among(reached: Sequence[Collection[Rule]]) -> list[Cover]:
    """Takes the rules that cover each kind of sale."""
    rules = sorted({rule for each in reached for rule in each}, key=lambda rule: rule.id)
    return [Cover(rule, any(rule not in each for each in reached)) for rule in rules]


def uncovered_sales(sold: SoldSku) -> list[Sale]:
    """The sales whose buyers would get no message."""
    sales = (sale for sale in sold.sales if sale.units and not sale.repeats_line_above)
    return [sale for sale in sales if not any(map(has_message, _rules_for(sale, sold)))]


def has_message(rule: Rule) -> bool:
    return bool((rule.sends_email and rule.template_id) or (rule.shows_block and rule.block_id))


def document_kinds() -> list[str]:
    """Returns all kinds of document, first those that rules attach."""
    attached = {kind for rule in rules_by_id().values() if rule.sends_email for kind in rule.document_kinds}
    return list(dict.fromkeys([*sorted(attached), *current_library().kinds]))


def document_gaps(skus: Sequence[SoldSku], kind: str) -> list[Gap]:
    """Returns the SKUs that lack a file of this kind, first those that a rule's emails need."""
    library, stores = current_library(), stores_by_id()
    gaps, parts = [], _parts_by_bundle(skus)
    for sold in skus:
        gap = Gap(sold)
        for sale in sold.sales:
            if sale.units and not sale.repeats_line_above and sale.kind.store_id in stores:
                its_parts = parts[fold(sale.kind.sku), sale.kind.store_id, sale.locale]
                _add_missing_files(gap, sale, its_parts, kind, library)
        if gap.locales:
            gaps.append(gap)
    return sorted(gaps, key=lambda gap: not gap.rules)


def _parts_by_bundle(skus: Iterable[SoldSku]) -> defaultdict[tuple[str, int, str | None], set[str]]:
    """The SKUs that were sold below a SKU, in each store and locale."""
    parts: defaultdict[tuple[str, int, str | None], set[str]] = defaultdict(set)
    for sale in (sale for sold in skus for sale in sold.sales if sale.kind.sku_above):
        bundle = fold(sale.kind.sku_above), sale.kind.store_id, sale.locale
        parts[bundle].update(filter(None, (sale.kind.sku, sale.kind.parent_sku)))
    return parts


def _add_missing_files(gap: Gap, sale: Sale, parts: set[str], kind: str, library: Library) -> None:
    """Looks documents up as each rule's email would. Without such a rule, uses every SKU of the sale."""
    store = stores_by_id()[sale.kind.store_id]
    facts = sale.kind.facts(parts)
    lookups: list[tuple[Rule | None, Sequence[str], Sequence[Line]]] = [
        (rule, match.skus, purchased_lines(rule, facts, match.line.id))
        for rule in gap.sold.rules[sale.kind]
        if rule.sends_email and kind in rule.document_kinds
        for match in rule.conditions.check(facts).matches[:1]
    ]
    for rule, skus, lines in lookups or [(None, skus_of(facts.lines), facts.lines)]:
        documents = library.documents_for(skus, kind, lines)
        usual = DocumentLanguages((locale_of(sale, store),), None, store)
        languages = DocumentLanguages.of(rule, sale, store) if rule else usual
        without_file = [each for each in documents if languages.falls_back(each) or not languages.files_of(each)]
        if without_file or not documents:
            gap.locales.add(languages.wanted[0])
            gap.documents.update(without_file)
            if rule and not (documents and all(map(languages.files_of, without_file))):  # else the fallback goes
                gap.rules.add(rule)


def _rules_for(sale: Sale, sold: SoldSku) -> set[Rule]:
    """A line that repeats the one above it is the same sale, so its rules count too."""
    place = sale.kind.store_id, sale.kind.customer_group
    repeats = [each.kind for each in sold.repeats if (each.kind.store_id, each.kind.customer_group) == place]
    in_its_order = [each._replace(of_order=sale.kind.of_order) for each in repeats if sale.kind.sku_above is None]
    found = (sold.rules[kind] if kind in sold.rules else rules_covering(kind) for kind in [sale.kind, *in_its_order])
    return {rule for rules in found for rule in rules}
