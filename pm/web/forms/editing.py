"""Saving a rule, a template or a block without overwriting what someone else has saved."""

from flask import abort
from flask_babel import gettext as _

from pm.content.models import Content
from pm.errors import UserError
from pm.extensions.database import db, lock
from pm.rules.models import Rule
from pm.web.forms import Form

DELETED = "deleted"  # in place of the time of the last change, once the user has been told


class EditForm(Form):
    """Goes by the time of the row's last change, since its fields do not show all of the row."""

    def mark_seen(self, row: Rule | Content) -> None:
        self.seen = self.seen or row.updated_at.isoformat()

    def report_deleted(self) -> None:
        self.seen = DELETED
        self.add_error(UserError(_("Someone deleted this while you were editing. Save again to create it anew.")))

    def claim(self, row: Rule | Content) -> None:
        """Locks the row until the commit. A conflict is reported once; saving again then overwrites."""
        lock([row.__tablename__])
        if not db.session.get(type(row), row.id, with_for_update=True, populate_existing=True):
            abort(404)
        if self.seen != row.updated_at.isoformat():
            self.seen, self.conflicts = row.updated_at.isoformat(), True
            raise UserError(_("Someone else saved this while you were editing. Save again to replace their version."))
