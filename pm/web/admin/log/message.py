"""The message and the PDFs of a logged email. Messages are not kept, so it is rendered anew."""

from dataclasses import dataclass, field

from sqlalchemy import select

from pm.content.models import TemplateVersion
from pm.documents.models import PdfFile
from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.frozen_text import frozen_template
from pm.outbox.history.models import Proof
from pm.outbox.models import MAY_HAVE_ARRIVED, Email, Result, Status
from pm.rendering.attachments import distinct_files
from pm.rendering.emails import Rendered
from pm.rendering.previews import preview
from pm.rules.links import templates_by_id
from pm.rules.ruleset import rules_by_id


@dataclass
class Message:
    rendered: Rendered | None = None
    problem: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # names by SHA-256
    files_were_sent: bool = False  # else they are those that would go today
    version: TemplateVersion | None = None  # of the template, as it was sent


def message_of(email: Email) -> Message:
    message = Message(version=_sent_version(email))
    try:
        message.rendered, files, message.problem = _render(email, message.version)
        message.files = {file.sha256: file.file_name for file in files}
    except UserError as error:
        message.problem = str(error)
    if email.status == Status.SENT and not email.diverted_to:
        message.files, message.files_were_sent = _proven_files(email), True
        message.problem = None if message.rendered else message.problem
    return message


def _sent_version(email: Email) -> TemplateVersion | None:
    """None for an email that waits to be sent again, since that will use today's template."""
    sent = [each for each in email.history if each.result in MAY_HAVE_ARRIVED]
    if email.status == Status.PENDING or not sent or not sent[-1].template_version:
        return None
    return db.session.get(TemplateVersion, (sent[-1].template_id, sent[-1].template_version))


def _render(email: Email, version: TemplateVersion | None) -> tuple[Rendered, list[PdfFile], str | None]:
    if not (rule := rules_by_id().get(email.rule_id)):
        raise UserError(reasons.RULE_DELETED.translated())
    kept = version.as_template() if version else frozen_template(email.mailing_id)
    if not (template := kept or templates_by_id().get(rule.template_id)):
        raise UserError(reasons.TEMPLATE_DELETED.translated())
    shown = preview(rule, template, email.order, email.items, event_ref=email.event_ref)
    return shown.rendered, distinct_files(shown.context.attached_files), shown.failure


def _proven_files(email: Email) -> dict[str, str]:
    # A proof bears its attempt's time, which has an index where the email's id has none.
    times = [attempt.at for attempt in email.history if attempt.result == Result.ACCEPTED][-1:]
    proofs = db.session.scalars(select(Proof).where(Proof.sent_at.in_(times), Proof.email_id == email.id))
    return {proof.sha256: proof.file_name for proof in proofs if proof.sha256 and proof.file_name}
