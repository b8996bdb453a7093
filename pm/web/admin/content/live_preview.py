"""What a live preview shows: of the editor, and of the rule form."""

from dataclasses import dataclass, field

from flask_babel import gettext as _

from pm.accounts.models import Permission
from pm.content.checks import check_syntax, unknown_variables
from pm.content.models import Block, Template
from pm.documents.models import PdfFile
from pm.errors import UserError
from pm.rendering.attachments import distinct_files
from pm.rendering.previews import Preview, preview, preview_block
from pm.rendering.samples import Sample
from pm.rules.models import Rule
from pm.web.access import can

_MAX_NAMES = 10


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
            showing.warnings += variable_warnings(content)
            if isinstance(content, Template):
                showing.mail = preview(rule, content, sample.order, sample.items, anonymous)
            else:
                showing.block = preview_block(rule, content, sample.order, sample.items, anonymous)
        except UserError as error:
            showing.problems.append(str(error))
    return showing


def variable_warnings(content: Template | Block) -> list[str]:
    """Raises a UserError for a text that cannot be read."""
    texts = [content.subject if isinstance(content, Template) else "", content.body]
    texts += (text for variant in content.variants for text in (variant.get("subject", ""), variant["body"]))
    names = sorted({name for text in texts for name in unknown_variables(check_syntax(text))})
    return [_("There is no variable %(name)s, so it will show as nothing.", name=name) for name in names[:_MAX_NAMES]]
