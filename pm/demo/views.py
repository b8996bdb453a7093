"""The demo's pages: the link that signs in, a tour, the shop front and the inbox."""

from decimal import Decimal
from io import BytesIO
from random import Random
from secrets import compare_digest

from babel.numbers import format_currency
from flask import Blueprint, Response, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import force_locale
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select
from wtforms import EmailField, SelectChoice, SelectMultipleField, StringField

from pm.accounts.models import Permission
from pm.accounts.sign_in import find_user
from pm.content.models import Template
from pm.demo.buyers import Buyer, some_basket, some_buyer
from pm.demo.catalogue import CATALOGUE, MAILED_AT_ONCE, SOURCE, STORES
from pm.demo.checkout import embed_token, place_order
from pm.demo.inbox import Inbox, Mail
from pm.demo.recall import RULE as RUNNING_RECALL
from pm.demo.seed import ADMIN, RECALL, REVISED_DOCUMENT
from pm.documents.models import Document
from pm.environment import environment
from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.models import Email, Status
from pm.rules.models import Rule
from pm.stores.fields import check_address
from pm.stores.lookup import find_store, source_named, stores_by_id
from pm.stores.models import Store
from pm.web.access import public, requires, start_session
from pm.web.forms import Form, at_most, checked, required
from pm.web.http.headers import CONTENT_SECURITY_POLICY
from pm.web.navigation import done

blueprint = Blueprint("demo", __name__, url_prefix="/demo")

MAILS_LISTED = 100
_TOUR_SIGHTS: dict[str, tuple[type[Document | Rule | Store | Template], str]] = {  # the visitor may delete any of them
    "document_id": (Document, REVISED_DOCUMENT),
    "follow_up_id": (Rule, "oil-refill"),
    "recall_id": (Rule, RECALL),
    "running_id": (Rule, RUNNING_RECALL),
    "store_id": (Store, "default"),
    "template_id": (Template, "safety"),
}
# As a real shop's page would, it lets blocks bring their own styles and images.
_SUCCESS_PAGE_POLICY = CONTENT_SECURITY_POLICY.replace("img-src 'self'", "style-src 'self' 'unsafe-inline'; img-src *")


class CheckoutForm(Form):
    skus = SelectMultipleField(
        _l("Products"),
        [required(_l("Choose at least one product."))],
        choices=[SelectChoice(sku, sku) for sku in CATALOGUE],
    )
    first_name = StringField(_l("First name"), [at_most(100)])
    last_name = StringField(_l("Last name"), [at_most(100)])
    email = EmailField(_l("Email address"), [required(_l("Enter your email address.")), checked(check_address)])


@blueprint.get("/enter/<token>")
@public
def sign_in(token: str) -> ResponseReturnValue:
    if not compare_digest(token.encode(), str(environment().demo_token).encode()):
        abort(404, _("The link changes each time the demo starts. Use the link that the terminal shows."))
    start_session(find_user(ADMIN) or abort(404))
    return redirect(url_for(".tour"))


@blueprint.get("")
@requires(Permission.LOG)
def tour() -> str:
    ids = {
        name: db.session.scalar(select(model.id).filter_by(code=code)) for name, (model, code) in _TOUR_SIGHTS.items()
    }
    return render_template("demo/tour.html", **ids)


@blueprint.route("/shop", methods=["GET", "POST"])
@requires(Permission.LOG)
def shop() -> ResponseReturnValue:
    stores = {code: store for code in STORES if (store := find_store(code))}
    store = stores.get(request.args.get("store", "default")) or abort(404)
    with force_locale(store.locale):
        suggested = some_buyer(Random(), store.code) if request.method == "GET" else None
        form = CheckoutForm(obj=suggested, skus=["SOLV-5"])
        if form.validate_on_submit():
            buyer = Buyer(store.code, form.data["first_name"], form.data["last_name"], form.data["email"])
            number = place_order(buyer, list(dict.fromkeys(form.data["skus"])))
            return redirect(url_for(".success", number=number))
        return render_template("demo/shop.html", form=form, store=store, stores=stores.values(), catalogue=CATALOGUE)


@blueprint.get("/shop/orders/<number>")
@requires(Permission.LOG)
def success(number: str) -> Response:
    order, store = _order(number)
    with force_locale(store.locale):
        page = render_template("demo/success.html", order=order, store=store, token=embed_token(order))
    return Response(page, headers={"Content-Security-Policy": _SUCCESS_PAGE_POLICY})


@blueprint.get("/shop/orders/<number>/emails")
@requires(Permission.LOG)
def order_emails(number: str) -> str:
    order, store = _order(number)
    emails = db.session.scalars(select(Email).filter_by(order_id=order.id).order_by(Email.scheduled_at)).all()
    kept = {str(mail_id): mail_id for mail_id in _inbox().ids()}
    # The sink's reply ends with the id under which it kept the message.
    ids = {email.id: kept.get(email.history[-1].reply.split()[-1]) for email in emails if email.status == Status.SENT}
    mails = {email_id: _mail(mail_id) for email_id, mail_id in ids.items() if mail_id}
    with force_locale(store.locale):
        return render_template("demo/order_emails.html", emails=emails, mails=mails)


@blueprint.post("/orders")
@requires(Permission.LOG)
def order_something() -> ResponseReturnValue:
    chance = Random()
    buyer, skus = some_buyer(chance), dict.fromkeys([chance.choice(MAILED_AT_ONCE), *some_basket(chance)[:1]])
    number = place_order(buyer, list(skus))
    return done(_("%(name)s has placed order %(number)s.", name=buyer.first_name, number=number), url_for(".inbox"))


@blueprint.get("/inbox")
@requires(Permission.LOG)
def inbox() -> str:
    """The page fetches itself again, and so shows mail as it comes."""
    ids = _inbox().ids()[::-1]
    chosen = request.args.get("mail", type=int) or next(iter(ids), None)
    if chosen and chosen not in ids:
        abort(404)
    mails = list(map(_mail, ids[:MAILS_LISTED]))
    return render_template("demo/inbox.html", mails=mails, total=len(ids), shown=chosen and _mail(chosen))


@blueprint.get("/inbox/<bigint:mail_id>/files/<int:place>")
@requires(Permission.LOG)
def attachment(mail_id: int, place: int) -> Response:
    name, content = next(iter(_mail(mail_id).files[place:]), None) or abort(404)
    response = send_file(BytesIO(content), "application/pdf", download_name=name)
    response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"  # the admin's would block the PDF viewer
    return response


@blueprint.app_template_filter()
def price_in(amount: str | None, store: Store) -> str:
    return format_currency(Decimal(amount or 0), store.currency, locale=store.locale)


def _order(number: str) -> tuple[Order, Store]:
    order = db.first_or_404(select(Order).filter_by(source_id=source_named(SOURCE).id, external_id=number))
    return order, stores_by_id().get(order.store_id) or abort(404)


def _inbox() -> Inbox:
    return Inbox(environment().data_dir)


def _mail(mail_id: int) -> Mail:
    try:
        return _inbox().read(mail_id)
    except FileNotFoundError:
        abort(404)
