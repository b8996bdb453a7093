"""An email notes the SKUs that were added after it went, and that need another document."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade():
    op.add_column("emails", sa.Column("lacks_documents_for", sa.Text()))
    lacking = sa.text("lacks_documents_for IS NOT NULL")
    op.create_index("ix_emails_lacking", "emails", ["order_id"], sqlite_where=lacking, postgresql_where=lacking)
