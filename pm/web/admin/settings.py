"""Settings, for all stores or for one. An empty field inherits."""

from typing import Any

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import EmailField, SelectField, StringField, URLField

from pm.accounts.models import Permission
from pm.environment import environment
from pm.errors import UserError
from pm.stores.actions import save_settings
from pm.stores.lookup import find_store, stores_by_id
from pm.stores.models import Store
from pm.stores.settings import DEFINITIONS, Settings, as_text, check_setting, settings, written_settings
from pm.web.access import requires
from pm.web.forms import Form, at_most
from pm.web.navigation import done
from pm.web.widgets.grid import url_with

blueprint = Blueprint("settings", __name__, url_prefix="/settings")

_ZERO_KEEPS = _l("0 keeps everything.")


class SettingsForm(Form):
    enabled = SelectField(
        _l("Messaging"), description=_l("Off: nothing is queued, sent or shown. Orders are still stored.")
    )
    sender_email = EmailField(
        _l("Sender's address"), description=_l("Your mail server must be allowed to send from it.")
    )
    sender_name = StringField(_l("Sender's name"), [at_most(255)])
    reply_to = EmailField(_l("Address for replies"))
    test_mode = SelectField(_l("Test Mode"), description=_l("If it is on for all stores, no store can switch it off."))
    test_mode_recipient = EmailField(
        _l("Test Mode recipient"), description=_l("If this is empty while Test Mode is on, emails wait.")
    )
    optional_needs_consent = SelectField(
        _l("Optional mail needs consent"),
        description=_l("On: no optional mail goes for an order whose shop says that the buyer declined marketing."),
    )
    marketplace_domains = StringField(
        _l("Marketplaces' domains"),
        description=_l(
            "Patterns, with commas between them. Buyers at these domains get no optional mail, and no link is added "
            "to their emails."
        ),
    )
    max_attempts = StringField(_l("Attempts for each email"))
    retry_delay = StringField(_l("Seconds until the first retry"), description=_l("The wait doubles each time."))
    batch_size = StringField(
        _l("Sending rate (emails a minute)"), description=_l("Keep it within your mail server's limit.")
    )
    smtp_connections = StringField(_l("Connections for each worker"))
    hold_during_outage = SelectField(
        _l("Hold mail during an outage"),
        description=_l(
            "On: emails wait while the mail server is down or throttling, and do not use up their attempts."
        ),
    )
    mailing_approval = SelectField(
        _l("Mailings need approval"), description=_l("On: a second user must approve a mailing's text and buyers.")
    )
    log_retention_days = StringField(_l("Days to keep the email log"), description=_ZERO_KEEPS)
    order_retention_days = StringField(_l("Days to keep orders"), description=_ZERO_KEEPS)
    proof_retention_days = StringField(_l("Days to keep proof"), description=_ZERO_KEEPS)
    digest_recipient = EmailField(
        _l("Recipient of the daily report"),
        description=_l("It is sent only when something failed or is stuck, or a source has gone quiet."),
    )
    base_url = URLField(
        _l("Public address"),
        description=_l(
            "The address at which buyers and shops reach this installation. Emails with a personal or "
            "unsubscribe link wait until it is set."
        ),
    )

    def __init__(self, store: Store | None) -> None:
        written = written_settings(store)
        super().__init__(data={key: as_text(DEFINITIONS[key].read(text)) for key, text in written.items()})
        self.store = store
        for key, definition in DEFINITIONS.items():
            if store and not definition.by_store:
                del self[key]
            else:
                self._show_inherited(self[key], getattr(settings() if store else Settings(), key))

    def _show_inherited(self, field: Any, value: bool | int | str | None) -> None:
        switch = {"on": _("On"), "off": _("Off")}
        shown = switch[as_text(value)] if isinstance(value, bool) else as_text(value)
        words = _("Inherited: %(value)s", value=shown) if self.store else _("Default: %(value)s", value=shown)
        if isinstance(field, SelectField):
            field.choices, field.validate_choice = {"": words} | switch, False
        else:
            field.render_kw = {"placeholder": shown and words}

    def posted(self) -> dict[str, str]:
        """A field that was not posted stays as it is."""
        return {field.name: field.data for field in self if field.raw_data}

    def validate(self, extra_validators: Any = None) -> bool:
        super().validate(extra_validators)
        for key, text in self.posted().items():
            try:
                check_setting(key, text, self.store)
            except UserError as error:
                self.add_error(error)
        return not self.errors


@blueprint.route("", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def index() -> ResponseReturnValue:
    store = (find_store(code) or abort(404)) if (code := request.args.get("store")) else None
    form = SettingsForm(store)
    if form.validate_on_submit():
        with form.catching_errors():
            save_settings(form.posted(), store)
            return done(_("The settings are saved."), url_with())
    return render_template(
        "settings/index.html",
        form=form,
        store=store,
        stores=stores_by_id().values(),
        definitions=DEFINITIONS,
        forced_address=environment().base_url,
        forced_recipient=environment().test_mode_recipient,
    )
