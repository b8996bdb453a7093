"""What a live preview shows: of the editor, and of the rule form."""

from dataclasses import dataclass, field

from flask_babel import gettext as _

from pm.accounts.models import Permission
from pm.content.models import Block, Template
from pm.content.warnings import content_warnings
from pm.documents.models import PdfFile
from pm.errors import UserError
from pm.rendering.attachments import distinct_files
from pm.rendering.emails import GMAIL_CLIPS_AT
from pm.rendering.previews import Preview, preview, preview_block
from pm.rendering.samples import Sample
from pm.rules.models import Rule
from pm.web.access import can


@dataclass
class LivePreview:
    sample: Sample
    mail: Preview | None = None
    block: str | None = None
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[PdfFile]:
        return distinct_files(self.mail.context.attached_files) if self.mail else []


def show(rule: Rule, sample: Sample, template: Template | None, block: Block | None) -> LivePreview:
    showing, anonymous = LivePreview(sample), not can(Permission.LOG)
    for content in (each for each in (template, block) if each):
        try:
            showing.warnings += content_warnings(content)
            if isinstance(content, Template):
                showing.mail = preview(rule, content, sample.order, sample.items, anonymous, sample.event_ref)
            else:
                showing.block = preview_block(rule, content, sample.order, sample.items, anonymous)
        except UserError as error:
            showing.problems.append(str(error))
    if showing.mail and len(showing.mail.rendered.html.encode()) > GMAIL_CLIPS_AT:
        showing.warnings.append(_("Gmail will hide the end of this email, since its HTML is over 102 KB. Shorten it."))
    return showing
