"""What a button does to a template's history. An action checks, changes, audits and commits."""

from flask_babel import gettext as _

from pm.content.definition import save_draft
from pm.content.models import Template, TemplateVersion
from pm.errors import UserError
from pm.extensions.database import db, lock
from pm.pictures.library import codes_in, pictures_by_code
from pm.stores.lookup import stores_by_id


def restore_version(version: TemplateVersion, newest_seen: int) -> Template:
    """Saves its texts as a new version, so nothing leaves the history. A deleted store's variant is left out."""
    lock([Template.__tablename__])
    template = db.session.get(Template, version.template_id, populate_existing=True)
    if not template or template.version != newest_seen:
        raise UserError(_("Someone else has changed this template meanwhile. Check its history, and try again."))
    draft = version.as_template()
    draft.name = template.name
    draft.variants = [each for each in draft.variants if "locale" in each or each["store_id"] in stores_by_id()]
    if deleted := ", ".join(sorted(codes_in(*draft.bodies) - pictures_by_code().keys())):
        raise UserError(
            _("This version shows deleted pictures. Upload them under these names: %(codes)s.", codes=deleted)
        )
    save_draft(template, draft)
    db.session.commit()
    return template
