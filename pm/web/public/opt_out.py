"""The page behind the link in optional mail. Scanners open such links, so only a POST changes anything."""

from functools import partial

from flask import Blueprint, abort, g, make_response, render_template, request
from flask_babel import force_locale, get_translations

from pm.extensions.language import known_locale
from pm.outbox.actions import set_opt_out
from pm.outbox.suppression import Suppressions, is_listed
from pm.rendering.opt_out import INERT_TOKEN, PATH, Subscriber, read_token
from pm.stores.lookup import buyer_key, stores_by_id
from pm.web.access import requires_secret
from pm.web.localisation import browser_locale
from pm.web.public.guard import limit_rate

blueprint = Blueprint("opt_out", __name__)


def _subscriber() -> Subscriber | None:
    """None for the link in a test email, which changes nothing."""
    if (token := (request.view_args or {})["token"]) == INERT_TOKEN:
        return None
    subscriber = read_token(token)
    limit_rate(subscriber and token)
    return subscriber or abort(make_response(_page("broken", browser_locale()), 404))


@blueprint.route(f"{PATH}<token>", methods=["GET", "POST"])
@requires_secret(_subscriber)
def unsubscribe(token: str) -> str:
    """Also takes a mail app's one-click POST (RFC 8058), which brings no cookie and follows no redirect."""
    if not (subscriber := g.caller):
        return _page("inert", known_locale(request.args.get("locale", "")[:20]) or browser_locale())
    if not (store := stores_by_id().get(subscriber.store_id)):
        return _page("closed", subscriber.locale)
    if request.method == "POST":
        state = "back" if "undo" in request.form else "out"
        set_opt_out(subscriber.address, store.id, opted_out=state == "out", rule_id=subscriber.rule_id)
    else:
        state = "out" if is_listed(subscriber.address, store.id) else "in"
    stopped = partial(Suppressions([subscriber.address]).skip_reason, buyer_key(subscriber.address), store.id)
    # The buyer's own choice lifts neither a suppression, nor the shop's entry for their whole domain.
    if stopped(optional=False):
        state = "suppressed" if state != "out" else "out_and_suppressed"
    elif state != "out" and stopped(optional=True):
        state = "no_optional"
    return _page(state, subscriber.locale, store=store, address=_masked(subscriber.address))


def _masked(address: str) -> str:
    """Enough for its owner to know it, since the link may have been passed on."""
    return f"{address[:1]}•••@{address.rpartition('@')[2]}"


def _page(state: str, locale: str, **values: object) -> str:
    with force_locale(locale):
        language = locale.replace("_", "-") if getattr(get_translations(), "files", None) else "en"
        return render_template("opt_out/page.html", state=state, language=language, **values)
