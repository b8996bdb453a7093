"""A shop's categories, which each name only their parent."""

from collections.abc import Callable, Iterable

from pm.extensions.paging import chunks
from pm.intake.platforms.common import shown_text
from pm.intake.polling.cursor import PAGE_SIZE
from pm.orders.optional_facts import Fact
from pm.orders.schema import Reported

_DEEPEST_CATEGORY = 20


class Term(Reported):
    id: int = 0
    name: Fact = None


class Category(Term):
    parent: int = 0


def category_paths(ids: set[int], fetch: Callable[[list[int]], Iterable[Category]]) -> dict[int, str]:
    """Such as `Tools > Sanders`. Asks for the categories, then for their parents, and so on up."""
    known: dict[int, Category] = {}
    asked, wanted = {0}, ids
    for _ in range(_DEEPEST_CATEGORY):
        for unknown in chunks(sorted(wanted - asked), PAGE_SIZE):
            known |= {each.id: each for each in fetch(unknown)}
        asked, wanted = asked | wanted, {each.parent for each in known.values()}

    def path(id: int) -> str:
        names: list[str] = []
        while id in known and len(names) < _DEEPEST_CATEGORY:
            names.insert(0, shown_text(known[id].name))
            id = known[id].parent
        return " > ".join(names)

    return {id: path(id) for id in ids if id in known}
