"""What a user can do to a rule without affecting its emails. The rest is in `pm.setup.actions`."""

from flask_babel import gettext as _

from pm.documents.pdfs import MAX_PDF_BYTES, StoredPdf, as_stored_pdf, store_pdf
from pm.errors import UserError
from pm.extensions.database import db
from pm.rules.checks import check_pdf_size
from pm.rules.models import Attachment, Rule


def duplicate_rule(rule: Rule) -> Rule:
    """Returns an unsaved copy. It is switched off, since an active twin would mail the same buyers again."""
    columns = {column.key: getattr(rule, column.key) for column in Rule.__table__.columns}
    changes = {"id": None, "code": None, "name": _("Copy of %(name)s", name=rule.name), "active": False}
    return Rule(**columns | changes, attachments=[Attachment(**as_stored_pdf(each)) for each in rule.attachments])


def upload_attachment(attached: list[StoredPdf], file_name: str, content: bytes) -> list[StoredPdf]:
    """Stores a PDF for a rule that is being edited. Returns the rule's PDFs, where it replaces one of its name."""
    try:
        if (pdf := store_pdf(file_name, content, MAX_PDF_BYTES)) not in attached:
            attached = [*(each for each in attached if each["file_name"].lower() != pdf["file_name"].lower()), pdf]
            check_pdf_size(sum(each["size"] for each in attached))
    except UserError:
        db.session.rollback()
        raise
    db.session.commit()
    return attached
