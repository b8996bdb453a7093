"""What a user can do to a template or block. Deleting one affects rules, so it is in `pm.setup.actions`."""

from pm.content.definition import save_draft
from pm.content.models import Block, Template
from pm.extensions.database import db


def submit_content(content: Template | Block | None, draft: Template | Block) -> Template | Block:
    """Saves the editor's draft over `content`, or as a new template or block."""
    content = save_draft(content, draft)
    db.session.commit()
    return content
