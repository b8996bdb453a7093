"""Warns of patterns that will not do what was meant, going by the SKUs that were sold."""

from collections import defaultdict
from collections.abc import Mapping

from flask_babel import gettext as _
from sqlalchemy import exists, select

from pm.extensions.database import connection
from pm.matching.index import PatternIndex
from pm.matching.patterns import read_patterns
from pm.matching.wording import listed
from pm.orders.models import OrderLine
from pm.orders.skus import SkuColumn
from pm.rules.models import Rule
from pm.rules.narrowing import keys_to_try
from pm.stores.fields import pattern_warnings
from pm.stores.lookup import sources_by_code
from pm.stores.models import SourceKind

_MOST_LOOKED_UP = 100  # the form asks while the user types


def sku_warnings(rule: Rule, *, magento_hint: bool = False) -> list[str]:
    """`magento_hint` also warns of unsold SKUs, which a set-up file for a new installation is full of."""
    parsed = read_patterns(rule.skus)
    own = _sold_by_pattern(rule, OrderLine.sku_key)
    sold = {key for keys in own.values() for key in keys}
    warnings = pattern_warnings(parsed, sold)
    if rule.match_children:
        return warnings
    parents, parts = _sold_by_pattern(rule, OrderLine.parent_sku_key), _only_parts(own)
    if missed := [each for each in parsed.patterns if each in parts or (each in parents and each not in own)]:
        words = _(
            "Switch on Match children, or nothing is sent for %(skus)s. Your orders have that only as a variant, "
            "a part, or a variant's parent product.",
            skus=listed(missed),
        )
        warnings.append(words)
    unsold = [each for each in parsed.patterns if each not in own and each not in parents and "*" not in each]
    if magento_hint and unsold and any(each.kind == SourceKind.MAGENTO for each in sources_by_code().values()):
        words = _(
            "No order has %(skus)s. For the SKU of a configurable product or a bundle, switch on Match children: "
            "Magento reports the SKU of what the buyer chose.",
            skus=listed(unsold),
        )
        warnings.append(words)
    return warnings


def _sold_by_pattern(rule: Rule, column: SkuColumn) -> dict[str, list[str]]:
    index = PatternIndex((pattern, [pattern]) for pattern in rule.conditions.skus.patterns)
    found = defaultdict(list)
    for key in keys_to_try(rule.conditions.skus.patterns, column):
        for pattern in index.find(key):
            found[pattern].append(key)
    return dict(found)


def _only_parts(sold: Mapping[str, list[str]]) -> set[str]:
    """The patterns that match no main line."""
    patterns = [pattern for pattern, keys in sold.items() if len(keys) <= _MOST_LOOKED_UP][:_MOST_LOOKED_UP]
    as_main_line = [
        exists().where(OrderLine.sku_key.in_(sold[each]), OrderLine.parent_id.is_(None)) for each in patterns
    ]
    answers = connection().execute(select(*as_main_line)).one() if patterns else ()
    return {pattern for pattern, is_main in zip(patterns, answers, strict=True) if not is_main}
