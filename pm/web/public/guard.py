"""Admits a buyer by their personal link, and refuses everybody else with a calm page."""

from collections.abc import Hashable
from typing import NoReturn

from flask import abort, request

from pm.buyer_page.visits import Visit, open_link
from pm.extensions.language import known_locale
from pm.rendering.links import INERT_PREFIX, read_link
from pm.stores.lookup import stores_by_id
from pm.stores.models import Store
from pm.web.access import Access, requires_secret
from pm.web.localisation import browser_locale
from pm.web.public.frame import public_page
from pm.web.public.rate_limit import WINDOW_SECONDS, rate_limit

# In a minute. A good link is counted by itself, since behind a proxy all buyers may share one address.
PER_LINK = 60
PER_CLIENT = 60


def requires_link(per_minute: int = PER_LINK) -> Access:
    """For a route with `<token>`. The view runs only for a link that works, and finds its `Visit` in `g.caller`."""
    return requires_secret(lambda: _visit((request.view_args or {})["token"], per_minute))


def limit_rate(key: Hashable = None, most: int = PER_CLIENT) -> None:
    """Counts for each route: by the key, or else by the client."""
    if not rate_limit.allows((request.endpoint, key or request.remote_addr), most):
        refuse_for_now()


def refuse_for_now() -> NoReturn:
    response = public_page("buyer/refused.html", None, browser_locale(), 429, state="busy")
    response.headers["Retry-After"] = str(WINDOW_SECONDS)
    abort(response)


def refuse(state: str, status: int, store: Store | None = None, locale: str | None = None) -> NoReturn:
    abort(public_page("buyer/refused.html", store, locale or browser_locale(), status, state=state))


def _visit(token: str, per_minute: int) -> Visit:
    if not (link := read_link(token)):
        limit_rate()
        if token.startswith(INERT_PREFIX):
            refuse("inert", 200, locale=known_locale(token.removeprefix(INERT_PREFIX)[:20]))
        refuse("broken", 404)
    limit_rate(token, per_minute)
    return open_link(link) or refuse("ended", 410, stores_by_id().get(link.store_id), link.locale)
