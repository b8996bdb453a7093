"""The page on which a buyer answers a recall. Scanners open its link, so only a POST changes anything."""

from flask import Blueprint, Response, g, request

from pm.errors import UserError
from pm.extensions.database import db
from pm.recalls import actions
from pm.recalls.buyers import items_of
from pm.recalls.counting import uncounted_items
from pm.rendering.links import PATH
from pm.rules.choices import choice_label
from pm.web.public.frame import public_page
from pm.web.public.guard import requires_link

blueprint = Blueprint("answers", __name__, url_prefix=f"{PATH}<token>")


@blueprint.route("/answer", methods=["GET", "POST"])
@requires_link()
def answer(token: str) -> Response:
    link, order, is_post = g.caller.link, g.caller.order, request.method == "POST"
    choices = actions.choices_of(link.rule_id)
    find = actions.buyer_of if is_post else actions.counted_buyer
    buyer = find(link.rule_id, order.id) if order and choices else None
    status = 409 if is_post else 200
    if buyer and is_post:
        try:
            actions.answer(buyer, request.form.get("choice", ""))
            status = 200
        except UserError as error:
            db.session.rollback()
            status = 400 if error.field else 409
    values = {"choices": choices, "label": choice_label, "outcome": status if is_post else None}
    values |= {"chosen": buyer and buyer.choice, "may_answer": not buyer or buyer.may_answer}
    items = items_of([buyer])[buyer.id] if buyer else uncounted_items(link.rule_id, order.id) if order else []
    # The link is one order's, so the page names no other.
    items = [item for item in items if item["order_id"] == order.id]
    return public_page(
        "buyer/answer.html", g.caller.store, link.locale, status, items=items, number=link.number, **values
    )
