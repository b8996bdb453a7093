from flask import Blueprint, render_template
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import Select, select
from wtforms import SearchField, SelectField

from pm.accounts.models import AuditEntry, Permission
from pm.extensions.database import db
from pm.web.access import requires
from pm.web.admin.audit.wording import actor_name, details_of, kind_name
from pm.web.filters import on_days
from pm.web.forms import DayField, FilterForm
from pm.web.widgets.grid import page_of

blueprint = Blueprint("audit", __name__, url_prefix="/audit")
blueprint.add_app_template_global(actor_name)
blueprint.context_processor(lambda: {"details_of": details_of, "kind_name": kind_name})


class AuditFilters(FilterForm):
    q = SearchField(_l("Name or code"))
    actor = SelectField(_l("Who"))
    action = SelectField(_l("Action"))
    kind = SelectField(_l("Kind"))
    since = DayField(_l("From"))
    until = DayField(_l("To"))

    def __init__(self) -> None:
        super().__init__()
        for field, name in ((self.actor, actor_name), (self.action, _), (self.kind, kind_name)):
            column = getattr(AuditEntry, field.name)
            values = db.session.scalars(select(column).distinct().order_by(column))
            field.choices = {"": _("All")} | {value: name(value) for value in values}

    def query(self) -> Select[AuditEntry]:
        used = self.read()
        query = select(AuditEntry).filter_by(**{name: used[name] for name in used.keys() & {"actor", "action", "kind"}})
        if "q" in used:
            query = query.where(AuditEntry.subject.icontains(used["q"], autoescape=True))
        return query.where(*on_days(used, AuditEntry.at))


@blueprint.get("")
@requires(Permission.USERS)
def index() -> str:
    filters = AuditFilters()
    page = page_of(filters.query(), AuditEntry.id, {"at": AuditEntry.id}, default="-at")
    return render_template("audit/index.html", filters=filters, page=page)


@blueprint.get("/<bigint:entry_id>")
@requires(Permission.USERS)
def show(entry_id: int) -> str:
    return render_template("audit/show.html", entry=db.get_or_404(AuditEntry, entry_id))
