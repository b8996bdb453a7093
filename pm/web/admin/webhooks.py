"""Outgoing webhooks, their messages, and each try."""

import json

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_babel import ngettext
from sqlalchemy import select
from sqlalchemy.orm import defer, selectinload
from wtforms import BooleanField, PasswordField, SelectField, SelectMultipleField, StringField

from pm.accounts.models import Permission
from pm.extensions.database import db
from pm.web.access import requires
from pm.web.forms import FilterForm, Form, required
from pm.web.forms.questions import confirm
from pm.web.navigation import done
from pm.web.widgets.grid import page_of
from pm.webhooks import actions
from pm.webhooks.definition import WebhookDefinition
from pm.webhooks.models import MessageState, Webhook, WebhookEvent, WebhookMessage
from pm.webhooks.queue import is_silenced

blueprint = Blueprint("webhooks", __name__, url_prefix="/webhooks")
_access = requires(Permission.CONFIG, Permission.LOG)  # a webhook hands out buyers' data

STATES = {MessageState.PENDING: _l("Pending"), MessageState.ACCEPTED: _l("Accepted"), MessageState.FAILED: _l("Failed")}


class WebhookForm(Form):
    url = StringField(
        _l("Receiver's address"), [required(_l("Enter an address that starts with https:// or http://."))]
    )
    secret = PasswordField(_l("Secret"))
    events = SelectMultipleField(
        _l("Events"),
        [required(_l("Choose at least one event."))],
        choices={each.value: each.value for each in WebhookEvent},
    )
    active = BooleanField(_l("Active"), default=True)

    def definition(self, webhook: Webhook) -> WebhookDefinition:
        typed = {name: self[name].data for name in ("url", "events", "active")}
        return WebhookDefinition.parse(typed | {"code": webhook.code or "new", "secret": self.secret.data or None})


class MessageFilters(FilterForm):
    state = SelectField(_l("Status"), choices={"": _l("Any"), **{state.value: STATES[state] for state in STATES}})


@blueprint.context_processor
def _for_pages() -> dict[str, object]:
    return {"STATES": STATES, "is_silenced": is_silenced()}


@blueprint.get("")
@_access
def index() -> str:
    webhooks = db.session.scalars(select(Webhook).order_by(Webhook.code)).all()
    return render_template("webhooks/index.html", webhooks=webhooks)


@blueprint.get("/<int:webhook_id>")
@_access
def show(webhook_id: int) -> str:
    webhook, filters = db.get_or_404(Webhook, webhook_id), MessageFilters()
    query = select(WebhookMessage).filter_by(webhook_id=webhook.id, **filters.read())
    query = query.options(defer(WebhookMessage.body), selectinload(WebhookMessage.tries))
    page = page_of(query, WebhookMessage.id, {"id": WebhookMessage.id}, "-id")
    return render_template("webhooks/show.html", webhook=webhook, filters=filters, page=page)


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<int:webhook_id>/edit", methods=["GET", "POST"])
@_access
def edit(webhook_id: int | None = None) -> ResponseReturnValue:
    saved = None if webhook_id is None else db.get_or_404(Webhook, webhook_id)
    form, webhook = WebhookForm(obj=saved), saved or Webhook()
    if form.validate_on_submit():
        with form.catching_errors():
            if secret := actions.submit_webhook(webhook, form.definition(webhook)):
                return render_template("webhooks/secret.html", webhook=webhook, secret=secret)
            return done(_("The webhook is saved."), url_for(".show", webhook_id=webhook.id))
    return render_template("webhooks/edit.html", form=form, webhook=saved)


@blueprint.route("/<int:webhook_id>/secret", methods=["GET", "POST"])
@_access
def replace_secret(webhook_id: int) -> str:
    webhook = db.get_or_404(Webhook, webhook_id)
    question = _("Replace the secret of %(name)s?", name=webhook.code)
    consequence = _("The receiver will refuse messages until it has the new secret. They are tried again.")
    confirm(question, consequence, _("Replace the secret"), url_for(".show", webhook_id=webhook.id))
    return render_template("webhooks/secret.html", webhook=webhook, secret=actions.replace_secret(webhook))


@blueprint.route("/<int:webhook_id>/delete", methods=["GET", "POST"])
@_access
def delete(webhook_id: int) -> ResponseReturnValue:
    webhook = db.get_or_404(Webhook, webhook_id)
    question = _("Delete the webhook %(name)s?", name=webhook.code)
    consequence = _("Its messages are deleted too, also those that still wait.")
    confirm(question, consequence, _("Delete"), url_for(".show", webhook_id=webhook.id))
    actions.delete_webhook(webhook)
    return done(_("The webhook is deleted."), url_for(".index"))


@blueprint.post("/<int:webhook_id>/replay")
@_access
def replay_unaccepted(webhook_id: int) -> ResponseReturnValue:
    count = actions.replay(db.get_or_404(Webhook, webhook_id), WebhookMessage.state != MessageState.ACCEPTED)
    _flash_replayed(count)
    return redirect(url_for(".show", webhook_id=webhook_id))


@blueprint.route("/messages/<int:message_id>", methods=["GET", "POST"])
@_access
def message(message_id: int) -> ResponseReturnValue:
    message = db.get_or_404(WebhookMessage, message_id)
    webhook = db.get_or_404(Webhook, message.webhook_id)
    if request.method == "POST":
        _flash_replayed(actions.replay(webhook, WebhookMessage.id == message_id))
        return redirect(url_for(".message", message_id=message_id))
    body = json.dumps(json.loads(message.body), indent=2, ensure_ascii=False)
    return render_template("webhooks/message.html", webhook=webhook, message=message, body=body)


def _flash_replayed(count: int) -> None:
    flash(ngettext("%(num)d message is queued again.", "%(num)d messages are queued again.", count), "success")
