"""Draws a public page in a store's look and a buyer's language."""

import secrets

from babel import Locale
from flask import Response, make_response, render_template
from flask_babel import force_locale, get_translations

from pm.rendering.footer import footer_of
from pm.rendering.look import DEFAULT_COLOUR, text_on
from pm.stores.models import Store
from pm.web.http.headers import CONTENT_SECURITY_POLICY

PRIVATE = {"Cache-Control": "no-store", "X-Robots-Tag": "noindex, nofollow", "Referrer-Policy": "no-referrer"}


def public_page(template: str, store: Store | None, locale: str, status: int = 200, **values: object) -> Response:
    """The template extends `buyer/frame.html`."""
    colour, nonce = (store and store.colour) or DEFAULT_COLOUR, secrets.token_urlsafe()
    with force_locale(locale):
        language = Locale.parse(locale if getattr(get_translations(), "files", None) else "en")
        look = {"language": language, "colour": colour, "on_colour": text_on(colour), "nonce": nonce}
        look["footer"] = footer_of(store, locale) if store else ""
        response = make_response(render_template(template, store=store, look=look, **values), status, PRIVATE)
    policy = CONTENT_SECURITY_POLICY.replace("img-src", "img-src https: http:")  # the logo is on the shop's host
    response.headers["Content-Security-Policy"] = f"{policy}; style-src 'self' 'nonce-{nonce}'"
    return response
