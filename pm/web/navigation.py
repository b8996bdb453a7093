"""The sidebar, and where to send a user next."""

import re
from typing import NamedTuple
from urllib.parse import quote

from flask import flash, redirect, request, url_for
from flask_babel import LazyString
from flask_babel import lazy_gettext as _l
from werkzeug import Response

from pm.web.access import can_open


class Link(NamedTuple):
    endpoint: str
    label: LazyString
    icon: str


class Section(NamedTuple):
    heading: LazyString | None
    links: list[Link]
    is_open: bool = False


# The everyday jobs come first. The other sections are folded until they are needed.
_SECTIONS = [
    Section(
        None,
        [
            Link("overview.index", _l("Overview"), "house"),
            Link("orders.index", _l("Orders"), "bag"),
            Link("log.index", _l("Email log"), "envelope-check"),
            Link("rules.index", _l("Rules"), "signpost-split"),
            Link("mailings.index", _l("Mailings"), "megaphone"),
        ],
        is_open=True,
    ),
    Section(
        _l("Demo"),
        [
            Link("demo.tour", _l("Tour"), "compass"),
            Link("demo.shop", _l("Shop"), "cart"),
            Link("demo.inbox", _l("Inbox"), "inbox"),
        ],
        is_open=True,
    ),
    Section(
        _l("Content"),
        [
            Link("templates.index", _l("Templates"), "envelope-paper"),
            Link("blocks.index", _l("Blocks"), "window"),
            Link("documents.index", _l("Documents"), "file-earmark-pdf"),
            Link("pictures.index", _l("Pictures"), "image"),
        ],
        is_open=True,
    ),
    Section(
        _l("Reports"),
        [
            Link("recalls.index", _l("Recalls"), "arrow-return-left"),
            Link("products.index", _l("Products"), "box-seam"),
            Link("coverage.index", _l("Coverage"), "pie-chart"),
            Link("proof.index", _l("Proof"), "patch-check"),
        ],
    ),
    Section(
        _l("Buyers"),
        [
            Link("suppressions.index", _l("Suppressions"), "slash-circle"),
            Link("privacy.index", _l("Privacy"), "shield-lock"),
        ],
    ),
    Section(
        _l("Set-up"),
        [
            Link("sources.index", _l("Sources"), "plug"),
            Link("webhooks.index", _l("Webhooks"), "broadcast"),
            Link("loads.index", _l("Past orders"), "cloud-upload"),
            Link("stores.index", _l("Stores"), "shop"),
            Link("settings.index", _l("Settings"), "sliders"),
        ],
    ),
    Section(
        _l("Administration"),
        [
            Link("users.index", _l("Users"), "people"),
            Link("audit.index", _l("Audit trail"), "clock-history"),
            Link("jobs.index", _l("Background jobs"), "cpu"),
        ],
    ),
]
_FEW_LINKS = 8


def navigation(current: str) -> list[Section]:
    """Returns the sections with the links that this user can open. `current` is the endpoint of the page's link."""
    allowed = [(each, [link for link in each.links if can_open(link.endpoint)]) for each in _SECTIONS]
    is_short = sum(len(links) for _, links in allowed) <= _FEW_LINKS
    return [
        Section(each.heading, links, each.is_open or is_short or any(link.endpoint == current for link in links))
        for each, links in allowed
        if links
    ]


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


def done(message: str, url: str) -> Response:
    """Goes on to that page, which says what has been done."""
    flash(message, "success")
    return redirect(url)
