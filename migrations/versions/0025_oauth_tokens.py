"""The access tokens that Shopify, Microsoft and Google grant"""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.create_table(
        "oauth_tokens",
        sa.Column("granted_for", sa.Text(), nullable=False),
        sa.Column("encrypted_token", sa.Text(), nullable=False),
        sa.Column("renew_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("granted_for", name="pk_oauth_tokens"),
    )
