"""The buyers whom email did not reach: their addresses, their letters, and marking them as reached by post."""

from flask import Blueprint, Response, flash, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import force_locale, ngettext
from markupsafe import Markup

from pm import clock
from pm.accounts.models import Permission
from pm.content.sanitising import sanitise
from pm.pictures.library import with_addresses
from pm.recalls import actions, buyers, letters
from pm.rendering.footer import footer_of
from pm.stores.lookup import public_address
from pm.web.access import requires, signed_in_user
from pm.web.admin.recalls.lookup import counted_recall
from pm.web.downloads import csv_download
from pm.web.http.headers import CONTENT_SECURITY_POLICY
from pm.web.navigation import back_url
from pm.web.widgets.grid import MAX_ROWS, count_up_to, selected_ids

blueprint = Blueprint("recall_letters", __name__, url_prefix="/recalls/<int:recall_id>")

# A letter is styled inline, as mail is, and its pictures may be on the shop's host. Its HTML is sanitised.
POLICY = CONTENT_SECURITY_POLICY.replace("img-src", "img-src https: http:") + "; style-src 'self' 'unsafe-inline'"


@blueprint.get("/contacts")
@requires(Permission.MANAGE, Permission.LOG)
def export(recall_id: int) -> Response:
    actions.note_export(counted_recall(recall_id))
    return csv_download(f"recall-{recall_id}-to-contact.csv", buyers.CONTACT_FIELDS, buyers.contact_rows(recall_id))


@blueprint.get("/letters")
@requires(Permission.MANAGE, Permission.LOG)
def index(recall_id: int) -> Response:
    recall = counted_recall(recall_id)
    batch = letters.letters_for(recall_id)
    sheets, ids = [Markup(_sheet(letter)) for letter in batch], [letter.buyer_id for letter in batch]
    total = count_up_to(letters.to_print(recall_id), MAX_ROWS)
    to_contact = count_up_to(buyers.listed(recall_id).where(buyers.GROUPS["to_contact"]), MAX_ROWS)
    if batch:
        actions.note_export(recall, count=len(batch))
    page = render_template(
        "recalls/letters.html",
        recall=recall,
        ids=ids,
        sheets=sheets,
        total=total,
        without_address=to_contact - total,
        has_public_address=bool(public_address()),
    )
    return make_response(page, {"Content-Security-Policy": POLICY})


@blueprint.post("/posted")
@requires(Permission.MANAGE, Permission.LOG)
def posted(recall_id: int) -> ResponseReturnValue:
    is_posted = "undo" not in request.args
    count = actions.set_posted(recall_id, selected_ids(63), is_posted, signed_in_user().email)
    if is_posted:
        message = ngettext(
            "%(num)d buyer now counts as reached by post.", "%(num)d buyers now count as reached by post.", count
        )
    else:
        message = ngettext(
            "%(num)d buyer no longer counts as reached by post.",
            "%(num)d buyers no longer count as reached by post.",
            count,
        )
    flash(message, "success" if count else "info")
    return redirect(back_url(url_for("recalls.show", recall_id=recall_id)))


def _sheet(letter: letters.Letter) -> str:
    with force_locale(letter.locale):
        return render_template(
            "recalls/sheet.html",
            footer=footer_of(letter.store, letter.locale, with_links=False),
            letter=letter,
            html=sanitise(with_addresses(str(letter.body.html), request.script_root)),
            today=clock.now().date(),
        )
