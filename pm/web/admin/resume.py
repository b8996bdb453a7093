"""Ends the pause after a restore or a move."""

from datetime import datetime

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import DateTimeLocalField
from wtforms.validators import Optional

from pm.accounts.models import Permission
from pm.errors import UserError
from pm.outbox import actions
from pm.outbox.restores import resuming
from pm.outbox.restores.pause import Pause
from pm.web.access import requires
from pm.web.forms import Form
from pm.web.forms.questions import is_confirmed, show_question
from pm.web.localisation import number, user_timezone
from pm.web.navigation import done

blueprint = Blueprint("resume", __name__, url_prefix="/resume")


class RestoredForm(Form):
    until = DateTimeLocalField(
        _l("The original ran until"),
        [Optional()],
        description=_l("In your time zone. Leave it empty for the time when the pause began."),
    )

    def moment(self) -> datetime:
        given = self.until.data
        if given and given.year < 2000:
            raise UserError(_("Enter the year with four digits."), "until")
        return resuming.checked_until(given and given.replace(tzinfo=user_timezone()))


@blueprint.get("")
@requires(Permission.CONFIG, Permission.LOG)
def index() -> str:
    return _page(actions.pause_if_restored(), RestoredForm())


@blueprint.post("/moved")
@requires(Permission.CONFIG, Permission.LOG)
def moved() -> ResponseReturnValue:
    if not (pause := actions.pause_if_restored()):
        return redirect(url_for(".index"))
    counts = resuming.forecast(pause.since)
    consequence = _(
        "Emails that will be sent: %(count)s. If the original has sent any of them, those buyers get them twice.",
        count=number(counts.in_doubt + counts.going_on),
    )
    _confirm(_("Resume after a move?"), consequence)
    actions.resume_moved()
    return done(_("Sending has resumed."), url_for("log.index"))


@blueprint.post("/restored")
@requires(Permission.CONFIG, Permission.LOG)
def restored() -> ResponseReturnValue:
    if not (pause := actions.pause_if_restored()):
        return redirect(url_for(".index"))
    if (form := RestoredForm()).validate_on_submit():
        with form.catching_errors():
            until = form.moment()
    if form.errors:
        return _page(pause, form)
    _confirm(_("Resume after a restore?"), _consequence(resuming.forecast(until)))
    failed = actions.resume_restored(until)
    flash(_("Sending has resumed. Emails that may have been delivered: %(count)s.", count=number(failed)), "success")
    return redirect(url_for("log.index", status="failed"))


def _page(pause: Pause | None, form: RestoredForm) -> str:
    return render_template("resume/index.html", pause=pause, form=form, counts=pause and resuming.forecast(pause.since))


def _confirm(question: str, consequence: str) -> None:
    """Changed counts are not asked about again, since orders keep coming during the pause."""
    if not is_confirmed():
        show_question(question, consequence, _("Resume sending"), url_for(".index"))


def _consequence(counts: resuming.Forecast) -> str:
    lines = [
        _("Emails that become Failed, since they may have been delivered: %(count)s.", count=number(counts.in_doubt)),
        _("Emails that will be sent: %(count)s.", count=number(counts.going_on)),
    ]
    if counts.mailings:
        lines.append(_("Mailings whose remaining emails become Failed too: %(count)s.", count=number(counts.mailings)))
    return "\n".join(lines)
