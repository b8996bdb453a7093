"""An index of the emails that Test Mode diverted"""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    rows = sa.text("diverted_to IS NOT NULL")
    op.create_index("ix_emails_diverted", "emails", ["created_at", "id"], sqlite_where=rows, postgresql_where=rows)
