"""Saving a rule, a template or a block without overwriting what someone else has saved."""

import re
import unicodedata
from itertools import chain, count

from flask import abort
from flask_babel import gettext as _
from sqlalchemy import select
from wtforms import HiddenField

from pm.content.models import Content
from pm.errors import Mistake
from pm.extensions.database import db, lock
from pm.rules.models import Rule
from pm.web.forms import Form


class EditForm(Form):
    seen = HiddenField()  # the state of the row that the user started from
    conflicts = False

    def mark_seen(self, row: Rule | Content) -> None:
        self.seen.data = row.updated_at.isoformat()

    def claim(self, row: Rule | Content) -> None:
        """Keeps the row until the commit. A conflict is reported once, so that saving again overwrites knowingly."""
        lock([row.__tablename__])
        if not db.session.get(type(row), row.id, with_for_update=True, populate_existing=True):
            abort(404)
        if self.seen.data != row.updated_at.isoformat():
            self.mark_seen(row)
            self.conflicts = True
            raise Mistake(_("Someone else saved this while you were editing. Save again to replace their version."))


def free_code(model: type[Rule] | type[Content], name: str) -> str:
    """From the name, such as `safety-sheet` or `safety-sheet-2`. It stays free until the commit."""
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    stem = re.sub("[^a-z0-9]+", "-", letters)[:50].strip("-") or model.__name__.lower()
    lock([model.__tablename__])
    taken = set(db.session.scalars(select(model.code).where(model.code.startswith(stem))))
    return next(code for code in chain([stem], (f"{stem}-{number}" for number in count(2))) if code not in taken)
