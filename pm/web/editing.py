"""Saving a rule, a template or a block without overwriting what someone else has saved."""

from flask import abort
from flask_babel import gettext as _
from wtforms import HiddenField

from pm.content.models import Content
from pm.errors import UserError
from pm.extensions.database import db, lock
from pm.rules.models import Rule
from pm.web.forms import Form


class EditForm(Form):
    seen = HiddenField()  # the state of the row that the user started from
    conflicts = False

    def mark_seen(self, row: Rule | Content) -> None:
        self.seen.data = row.updated_at.isoformat()

    def claim(self, row: Rule | Content) -> None:
        """Locks the row until the commit. A conflict is reported once; saving again then overwrites."""
        lock([row.__tablename__])
        if not db.session.get(type(row), row.id, with_for_update=True, populate_existing=True):
            abort(404)
        if self.seen.data != row.updated_at.isoformat():
            self.mark_seen(row)
            self.conflicts = True
            raise UserError(_("Someone else saved this while you were editing. Save again to replace their version."))
