"""Mailings: choose past buyers, see what would happen, confirm, and follow it."""

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_babel import ngettext
from sqlalchemy import select
from wtforms import BooleanField, DateTimeLocalField, SelectField
from wtforms.validators import Optional

from pm.accounts.models import Permission
from pm.documents.library import current_library
from pm.documents.models import Document
from pm.errors import UserError
from pm.extensions.database import db
from pm.mailings import actions, audience, forecast, holders, report, rule_report
from pm.mailings.decisions import TO_MAIL, WORDS, left_out, to_mail
from pm.mailings.models import MailingBuyer
from pm.mailings.queueing import is_queueing, scan_for
from pm.matching.matcher import Conditions
from pm.outbox.history.models import Proof
from pm.outbox.models import Email, Mailing
from pm.reports.wording import condition_wording
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.stores.settings import settings
from pm.web.access import requires, signed_in_user
from pm.web.downloads import csv_download
from pm.web.forms import DayField, Form, required
from pm.web.forms.questions import confirm, is_confirmed, show_question
from pm.web.http.limits import HEAD_START
from pm.web.localisation import number, user_timezone
from pm.web.names import as_choices, distinct_names
from pm.web.navigation import done
from pm.web.widgets.grid import page_of

blueprint = Blueprint("mailings", __name__, url_prefix="/mailings")

HOLDERS_SHOWN = 100


class MailingForm(Form):
    rule = SelectField(
        _l("Rule"),
        [required(_l("Choose a rule."))],
        description=_l("It chooses the buyers, and its email is what they get. It may be switched off."),
    )
    since = DayField(_l("First day of orders"), description=_l("Leave it empty for all earlier orders."))
    until = DayField(_l("Last day of orders"), description=_l("In each store's time zone."))
    outdated = BooleanField(
        _l("Only buyers who had an older revision of a document"),
        description=_l("Otherwise it goes to those who have not had this rule's email."),
    )
    send_at = DateTimeLocalField(
        _l("Send at"), [Optional()], description=_l("In your time zone. Leave it empty to send at once.")
    )


@blueprint.get("")
@requires(Permission.MANAGE, Permission.LOG)
def index() -> str:
    page = page_of(select(Mailing).where(Mailing.confirmed_at.is_not(None)), Mailing.id, {"id": Mailing.id}, "-id")
    awaiting = db.session.scalars(select(Mailing).where(actions.AWAITS_APPROVAL).order_by(Mailing.id)).all()
    return render_template("mailings/index.html", page=page, awaiting=awaiting, sending=report.still_sending(page.rows))


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.MANAGE, Permission.LOG)
def new() -> ResponseReturnValue:
    document_id = request.args.get("document", type=int)
    document = None if document_id is None else current_library().documents.get(document_id) or abort(404)
    rules = {str(rule.id): rule for rule in _rules_for(document)}
    # "Start again" names the mailing whose choices to begin with.
    earlier = db.session.get(Mailing, request.args.get("like", 0, type=int)) if request.method == "GET" else None
    choices = {name: getattr(earlier, name) for name in ("since", "until", "outdated")} if earlier else {}
    if earlier and earlier.send_at:
        choices["send_at"] = earlier.send_at.astimezone(user_timezone())
    form = MailingForm(rule=request.args.get("rule"), **choices)
    form.rule.choices = ({} if len(rules) == 1 else {"": _("Choose…")}) | as_choices(distinct_names(rules.values()))
    if form.validate_on_submit():
        with form.catching_errors():
            outdated = bool(document or form.outdated.data)
            send_at = form.send_at.data and form.send_at.data.replace(tzinfo=user_timezone())
            days = form.since.data, form.until.data
            return _under_way(actions.plan(rules[form.rule.data], *days, outdated, document, send_at))
    return render_template("mailings/new.html", form=form, document=document, rules=rules)


@blueprint.get("/<int:mailing_id>")
@requires(Permission.MANAGE, Permission.LOG)
def show(mailing_id: int) -> str:
    mailing = db.get_or_404(Mailing, mailing_id)
    return _progress_page(mailing) if mailing.confirmed_at else _forecast_page(mailing)


@blueprint.post("/<int:mailing_id>/confirm")
@requires(Permission.MANAGE, Permission.LOG)
def start(mailing_id: int) -> ResponseReturnValue:
    mailing = db.get_or_404(Mailing, mailing_id)
    if not actions.confirm(mailing, signed_in_user().email, request.form.get("seen")):
        flash(
            _("Nothing is sent yet, because the rule changed, its template did, or the count was old. Check it again."),
            "warning",
        )
    return _under_way(mailing)


@blueprint.post("/<int:mailing_id>/approve")
@requires(Permission.MANAGE, Permission.LOG)
def approve(mailing_id: int) -> ResponseReturnValue:
    actions.approve(mailing := db.get_or_404(Mailing, mailing_id), signed_in_user().email)
    return _under_way(mailing)


@blueprint.route("/<int:mailing_id>/reject", methods=["GET", "POST"])
@requires(Permission.MANAGE, Permission.LOG)
def reject(mailing_id: int) -> ResponseReturnValue:
    mailing, here = db.get_or_404(Mailing, mailing_id), url_for(".show", mailing_id=mailing_id)
    if not mailing.awaits_approval:
        return redirect(here)
    confirm(_("Reject this mailing?"), _("It is deleted, and nobody is mailed."), _("Reject"), here)
    actions.reject(mailing)
    return done(_("The mailing is rejected."), url_for(".index"))


@blueprint.get("/<int:mailing_id>/text")
@requires(Permission.MANAGE, Permission.LOG)
def text(mailing_id: int) -> str:
    mailing = db.first_or_404(select(Mailing).where(Mailing.id == mailing_id, Mailing.text.is_not(None)))
    return render_template("mailings/text.html", mailing=mailing)


@blueprint.post("/<int:mailing_id>/unknown-lots")
@requires(Permission.MANAGE, Permission.LOG)
def unknown_lots(mailing_id: int) -> ResponseReturnValue:
    mailing = db.get_or_404(Mailing, mailing_id)
    actions.include_unknown_lots(mailing, included=request.form.get("included") == "yes")
    return _under_way(mailing)


@blueprint.route("/<int:mailing_id>/stop", methods=["GET", "POST"])
@requires(Permission.MANAGE, Permission.LOG)
def stop(mailing_id: int) -> ResponseReturnValue:
    mailing = db.get_or_404(Mailing, mailing_id)
    here = url_for(".show", mailing_id=mailing_id)
    if not is_confirmed():  # a changed count is not asked about again, since the mailing goes on meanwhile
        count = number(report.forecast_stop(mailing))
        consequence = _("Buyers who will then not get it: %(count)s. A new mailing can reach them later.", count=count)
        show_question(_("Stop this mailing?"), consequence, _("Stop the mailing"), here)
    cancelled = actions.stop(mailing)
    return done(ngettext("%(num)d email is cancelled.", "%(num)d emails are cancelled.", cancelled), here)


@blueprint.post("/<int:mailing_id>/resume")
@requires(Permission.MANAGE, Permission.LOG)
def resume(mailing_id: int) -> ResponseReturnValue:
    if actions.resume(db.get_or_404(Mailing, mailing_id)):
        flash(_("The mailing goes on. It pauses again if the next emails fare as badly."), "success")
    else:
        flash(_("The mailing is not paused."), "info")
    return redirect(url_for(".show", mailing_id=mailing_id))


@blueprint.get("/<int:mailing_id>/report")
@requires(Permission.MANAGE, Permission.LOG)
def export(mailing_id: int) -> Response:
    actions.note_export(db.get_or_404(Mailing, mailing_id))
    return csv_download(f"mailing-{mailing_id}.csv", report.FIELDS, report.report_rows(mailing_id))


@blueprint.get("/<int:mailing_id>/rule-report")
@requires(Permission.MANAGE, Permission.LOG)
def export_for_rule(mailing_id: int) -> Response:
    actions.note_export(mailing := db.get_or_404(Mailing, mailing_id))
    rows = (list(row.values()) for row in rule_report.rows(mailing.rule_id))
    return csv_download(f"mailings-of-rule-{mailing.rule_id}.csv", rule_report.FIELDS, rows)


@blueprint.get("/<int:mailing_id>/buyers")
@requires(Permission.MANAGE, Permission.LOG)
def buyers(mailing_id: int) -> str:
    mailing = _counted(mailing_id)
    entries = audience.entries(mailing, *filter(WORDS.__contains__, request.args.getlist("decision")))
    page = page_of(entries, MailingBuyer.position, {"id": MailingBuyer.position}, "id")
    return render_template("mailings/buyers.html", mailing=mailing, page=page, why=audience.why)


@blueprint.get("/<int:mailing_id>/buyers/export")
@requires(Permission.MANAGE, Permission.LOG)
def export_buyers(mailing_id: int) -> Response:
    actions.note_export(mailing := _counted(mailing_id))
    return csv_download(f"mailing-{mailing_id}-buyers.csv", audience.FIELDS, audience.rows(mailing))


def _counted(mailing_id: int) -> Mailing:
    mailing = db.get_or_404(Mailing, mailing_id)
    if mailing.in_progress and not is_queueing(mailing):
        raise UserError(_("The buyers are still being counted. Try again when the count has ended."))
    return mailing


def _left_out(mailing: Mailing) -> list[tuple[str, str, int]]:
    return [(decision, _(WORDS[decision]), count) for decision, count in left_out(mailing).items()]


def _rules_for(document: Document | None) -> list[Rule]:
    rules = (rule for rule in rules_by_id().values() if rule.sends_email)
    fitting = (rule for rule in rules if not document or document.kind in rule.document_kinds)
    return sorted(fitting, key=lambda rule: rule.name.casefold())


def _under_way(mailing: Mailing) -> ResponseReturnValue:
    scan_for(mailing.id, HEAD_START)
    return redirect(url_for(".show", mailing_id=mailing.id))


def _forecast_page(mailing: Mailing) -> str:
    if not (rule := rules_by_id().get(mailing.rule_id)):
        raise UserError(_("The rule was deleted. Start a new mailing with another one."))
    try:
        sample, fault = None if mailing.in_progress else forecast.sample_email(mailing, rule), None
    except UserError as error:
        sample, fault = None, str(error)
    return render_template(
        "mailings/forecast.html",
        mailing=mailing,
        count=(count := to_mail(mailing)),
        oldest=forecast.oldest_order(rule),
        duration=forecast.in_words(forecast.time_to_send(count, behind_other_mailings=True)),
        cautions=list(forecast.cautions(mailing, rule)),
        blind_spots=[] if mailing.in_progress else list(forecast.blind_spots(mailing, rule)),
        left_out=_left_out(mailing),
        to_mail=TO_MAIL,
        needs_approval=settings().mailing_approval,
        sample=sample,
        fault=fault,
        only_in_proof=holders.count_without_an_email(mailing),
        document_id=next(
            (id for id, each in current_library().documents.items() if each.code == mailing.document), None
        ),
    )


def _progress_page(mailing: Mailing) -> str:
    reach, rule = report.progress(mailing), rules_by_id().get(mailing.rule_id)
    waiting = reach[report.Reach.WAITING] + report.still_to_queue(mailing)
    not_waiting = report.missed(mailing).where(report.REACH.is_distinct_from(report.Reach.WAITING.value))
    return render_template(
        "mailings/progress.html",
        mailing=mailing,
        conditions=mailing.conditions and Conditions.from_json(mailing.conditions).describe(condition_wording()),
        reach=reach,
        is_recall=bool(rule and rule.choices),
        deliveries=report.deliveries(mailing),
        only_in_proof=holders.count_without_an_email(mailing),
        holders=db.session.execute(holders.without_an_email(mailing).order_by(Proof.id).limit(HOLDERS_SHOWN)).all(),
        no_email=_(holders.NO_EMAIL),
        waiting=reach[report.Reach.WAITING] if mailing.stopped_at else waiting,
        sending=mailing.in_progress or bool(report.still_sending([mailing])),
        left_out=_left_out(mailing),
        duration=forecast.in_words(forecast.time_to_send(waiting)),
        holds=list(forecast.hold_notes(rule)) if rule and waiting else [],
        caveats=list(report.caveats(mailing, reach.total())),
        page=page_of(not_waiting, Email.id, {"id": Email.id}, "id"),
    )
