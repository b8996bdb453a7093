"""A rule's languages, and its own sender's name and address for replies"""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    for name in ("language", "document_language"):
        op.add_column("rules", sa.Column(name, sa.Text, nullable=False, server_default="order"))
    for name in ("fallback_locale", "sender_name", "reply_to"):
        op.add_column("rules", sa.Column(name, sa.Text))
