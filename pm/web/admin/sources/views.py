from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from sqlalchemy import select

from pm.accounts.models import Permission
from pm.errors import UserError
from pm.intake import actions as intake_actions
from pm.intake import source_health
from pm.setup import actions as setup_actions
from pm.stores import actions, sources
from pm.stores.lookup import source_named
from pm.stores.models import Source, SourceKind
from pm.web.access import requires
from pm.web.admin.sources.forms import KINDS, AccessForm, NewSourceForm, SecretForm, SettingsForm
from pm.web.admin.sources.page import source_or_404, source_page, source_url
from pm.web.forms.questions import confirm, is_confirmed, show_question
from pm.web.http.proxies import public_url
from pm.web.navigation import done
from pm.web.widgets.grid import page_of

blueprint = Blueprint("sources", __name__, url_prefix="/sources")


@blueprint.get("")
@requires(Permission.CONFIG)
def index() -> str:
    return render_template(
        "sources/index.html",
        page=page_of(select(Source), Source.id, {"name": Source.name, "code": Source.code}, default="name"),
        kinds=KINDS,
        last={source.id: moment for source, moment in source_health.last_event_times().items()},
        worst={problem.source.id: problem.kind for problem in reversed(source_health.source_problems())},
    )


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def new() -> ResponseReturnValue:
    form = NewSourceForm()
    if form.validate_on_submit():
        with form.catching_errors():
            secret = actions.submit_source(source := Source(), form.values())
            # Shopify signs with a secret of its own, which takes the place of this one.
            return redirect(source_url(source)) if source.kind == SourceKind.SHOPIFY else source_page(source, secret)
    return render_template("sources/new.html", form=form)


@blueprint.route("/<int:source_id>", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def show(source_id: int) -> ResponseReturnValue:
    form = SettingsForm.showing(source := source_or_404(source_id))
    if form.validate_on_submit():
        with form.catching_errors():
            actions.submit_source(source, form.values_for(source))
            return done(_("The source is saved."), source_url(source))
    return source_page(source, settings=form) if form.errors else source_page(source)


@blueprint.post("/<int:source_id>/secret")
@requires(Permission.CONFIG)
def paste_secret(source_id: int) -> ResponseReturnValue:
    source, form = source_or_404(source_id), SecretForm()
    if form.validate_on_submit():
        with form.catching_errors():
            intake_actions.save_shops_secret(source, form.data["secret"].strip())
            return done(_("The secret is saved. Send a test notification from Shopify to try it."), source_url(source))
    return source_page(source, pasted=form)


@blueprint.route("/<int:source_id>/secret/rotate", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def rotate_secret(source_id: int) -> ResponseReturnValue:
    source = source_or_404(source_id)
    consequence = _(
        "The present secret works for %(days)s more days, so no event is lost while you put the new one into the shop. "
        "Any older secret stops working now.",
        days=sources.ROTATION_GRACE.days,
    )
    confirm(_("Make a new secret?"), consequence, _("Make a new secret"), source_url(source), danger=False)
    return source_page(source, actions.rotate_secret(source))


@blueprint.post("/<int:source_id>/secret/retire")
@requires(Permission.CONFIG)
def retire_secret(source_id: int) -> ResponseReturnValue:
    actions.retire_previous_secret(source := source_or_404(source_id))
    return done(_("The old secret no longer works."), source_url(source))


@blueprint.post("/<int:source_id>/embed-secret")
@requires(Permission.CONFIG)
def renew_embed_secret(source_id: int) -> str:
    back = source_url(source := source_or_404(source_id))
    consequence = _("The success page shows no blocks until the shop has the new secret. Emails are not affected.")
    if source.encrypted_embed_secret:
        confirm(_("Replace the embed secret?"), consequence, _("Replace"), back)
    page = {"source": source, "back": back, "public_url": public_url()}
    return render_template("sources/embed_secret.html", new_embed_secret=actions.renew_embed_secret(source), **page)


@blueprint.post("/<int:source_id>/polling")
@requires(Permission.CONFIG)
def save_polling(source_id: int) -> ResponseReturnValue:
    source = source_or_404(source_id)
    form = AccessForm(data={"api_url": source.api_url})
    if source.kind not in sources.CREDENTIALS:
        raise UserError(_("A source of this kind is not polled, and takes no credentials."))
    if form.validate_on_submit():
        with form.catching_errors():
            code, credentials = source.code, form.credentials(source)
            problem = intake_actions.start_polling(source, form.api_url.data, credentials, form.is_same_shop())
            source = source_named(code)  # for another shop, it is a new one
            if problem:
                flash(_("Saved, but the connection does not work. %(reason)s", reason=problem), "danger")
                return redirect(source_url(source))
            return done(_("The connection works. The shop is asked for changes every minute."), source_url(source))
    return source_page(source, access=form)


@blueprint.post("/<int:source_id>/polling/stop")
@requires(Permission.CONFIG)
def stop_polling(source_id: int) -> ResponseReturnValue:
    source = source_or_404(source_id)
    consequence = _("The credentials are deleted. With new ones, polling goes on from where it stopped.")
    confirm(_("Stop polling?"), consequence, _("Stop polling"), source_url(source))
    intake_actions.stop_polling(source)
    return done(_("Polling is stopped."), source_url(source))


@blueprint.post("/<int:source_id>/history")
@requires(Permission.CONFIG)
def load_history(source_id: int) -> ResponseReturnValue:
    intake_actions.load_history(source := source_or_404(source_id))
    return done(_("Past orders are being loaded. Nothing is sent for them."), source_url(source))


@blueprint.route("/<int:source_id>/delete", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def delete(source_id: int) -> ResponseReturnValue:
    source = source_or_404(source_id)
    if not is_confirmed():
        consequence = _(
            "The shop's events are refused from now on. Its orders and their emails stay. This cannot be undone."
        )
        question, back = _("Delete %(name)s?", name=source.name), source_url(source)
        count = setup_actions.delete_source(source, dry_run=True)
        show_question(question, consequence, _("Delete"), back, "sources/delete.html", fields=[], count=count)
    setup_actions.delete_source(source, cancel_waiting="cancel_waiting" in request.form)
    return done(_("The source is deleted."), url_for(".index"))
