"""The sidebar, and where to send a user next."""

import re
from typing import NamedTuple
from urllib.parse import quote

from flask import request, url_for
from flask_babel import LazyString
from flask_babel import lazy_gettext as _l

from pm.web.access import can_open


class Link(NamedTuple):
    endpoint: str
    label: LazyString
    icon: str


_SECTIONS: list[tuple[LazyString | None, list[Link]]] = [
    (None, [Link("overview.index", _l("Overview"), "house")]),
    (
        _l("Demo"),
        [
            Link("demo.tour", _l("Tour"), "compass"),
            Link("demo.shop", _l("Shop"), "cart"),
            Link("demo.inbox", _l("Inbox"), "inbox"),
        ],
    ),
    (
        _l("Messages"),
        [
            Link("rules.index", _l("Rules"), "signpost-split"),
            Link("templates.index", _l("Templates"), "envelope-paper"),
            Link("blocks.index", _l("Blocks"), "window"),
            Link("documents.index", _l("Documents"), "file-earmark-pdf"),
            Link("coverage.index", _l("Coverage"), "pie-chart"),
            Link("mailings.index", _l("Mailings"), "megaphone"),
        ],
    ),
    (
        _l("Activity"),
        [
            Link("log.index", _l("Email log"), "envelope-check"),
            Link("orders.index", _l("Orders"), "bag"),
            Link("proof.index", _l("Proof"), "patch-check"),
            Link("suppressions.index", _l("Suppressions"), "slash-circle"),
        ],
    ),
    (
        _l("Set-up"),
        [
            Link("sources.index", _l("Sources"), "plug"),
            Link("loads.index", _l("Past orders"), "cloud-upload"),
            Link("stores.index", _l("Stores"), "shop"),
            Link("settings.index", _l("Settings"), "sliders"),
        ],
    ),
    (
        _l("Administration"),
        [
            Link("privacy.index", _l("Privacy"), "shield-lock"),
            Link("users.index", _l("Users"), "people"),
            Link("audit.index", _l("Audit trail"), "clock-history"),
            Link("jobs.index", _l("Background jobs"), "cpu"),
        ],
    ),
]


def navigation() -> list[tuple[LazyString | None, list[Link]]]:
    """The sections, with the links that this user can open."""
    sections = ((heading, [link for link in links if can_open(link.endpoint)]) for heading, links in _SECTIONS)
    return [(heading, links) for heading, links in sections if links]


def home_url() -> str:
    return url_for("overview.index")


def local_url(target: str | None) -> str | None:
    """The target if it is a path on this site. Browsers read `//host` and `/\\host` as another site."""
    if target and re.fullmatch(r"/(?!/)[^\\\x00-\x1f\x7f]{0,2000}", target):
        return quote(target, safe="/?&=%+:@,;~")
    return None


def back_url(default: str | None = None) -> str:
    """The page that the request came from, with its filters."""
    referrer = (request.referrer or "").removeprefix(request.host_url[:-1])
    came_from = None if referrer.partition("?")[0] == request.script_root + request.path else local_url(referrer)
    return local_url(request.values.get("back")) or came_from or default or home_url()
