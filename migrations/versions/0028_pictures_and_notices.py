"""Pictures, recall notices, and mailings that are frozen, scheduled and approved"""

import sqlalchemy as sa
from alembic import op

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    op.create_table(
        "pictures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("content_type", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("upload_sha256", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_pictures"),
        sa.UniqueConstraint("code", name="uq_pictures_code"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_pictures_sha256", "pictures", ["sha256"])
    op.add_column("stores", sa.Column("logo", sa.Text()))
    op.add_column("templates", sa.Column("notice", sa.JSON(none_as_null=True)))
    op.add_column("mailings", sa.Column("text", sa.JSON(none_as_null=True)))
    op.add_column("mailings", sa.Column("send_at", sa.DateTime(timezone=True)))
    op.add_column("mailings", sa.Column("requested_at", sa.DateTime(timezone=True)))
    op.add_column("mailings", sa.Column("approved_by", sa.Text()))
