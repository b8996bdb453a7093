"""Buyers whom a marketplace hides behind a relay address. Its terms forbid marketing, and links that lead out of it."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from sqlalchemy import ColumnElement, SQLColumnExpression, false, or_

from pm.addresses import address_key
from pm.matching.index import PatternIndex
from pm.matching.patterns import fold
from pm.stores.settings import settings


def is_marketplace_address(address: str) -> bool:
    return bool(_index(settings().marketplace_domains).find(address_key(address).rpartition("@")[2]))


def may_carry_links(address: str) -> bool:
    """Ask before adding any link to an email for this address. What a template's author wrote stays."""
    return not is_marketplace_address(address)


def count_at_marketplaces(keys: Iterable[str]) -> int:
    """Takes addresses' keys, and looks each domain up once."""
    by_domain = Counter(key.rpartition("@")[2] for key in keys)
    return sum(count for domain, count in by_domain.items() if is_marketplace_address(f"@{domain}"))


def at_a_marketplace(key: SQLColumnExpression[str]) -> ColumnElement[bool]:
    """`is_marketplace_address` in SQL, for a column that holds an address's key."""
    escaped = (re.sub("[%_/]", r"/\g<0>", domain) for domain in _domains(settings().marketplace_domains))
    return or_(false(), *(key.like("%@" + each.replace("*", "%"), escape="/") for each in escaped))


def _domains(text: str) -> list[str]:
    """`*@example.com`, as a suppression is written, means `example.com`."""
    return [domain for each in re.findall(r"[^\s,;]+", text) if (domain := fold(each.rpartition("@")[2]))]


@lru_cache(maxsize=4)
def _index(text: str) -> PatternIndex[bool]:
    return PatternIndex([(True, _domains(text))])
