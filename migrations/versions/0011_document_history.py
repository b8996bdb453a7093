"""Keep an upload's kind, and what proof says of a document"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("document_uploads", sa.Column("kind", sa.Text(), nullable=False, server_default="safety"))
    op.add_column("document_uploads", sa.Column("insisted", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("revisions", sa.Column("retired_by_import", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("proofs", sa.Column("document_title", sa.Text(), nullable=True))
    op.execute(
        "UPDATE proofs SET document_title = (SELECT title FROM documents WHERE code = proofs.document)"
        " WHERE document IS NOT NULL"
    )
    op.create_table(
        "deleted_documents",
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("last_revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("code", name=op.f("pk_deleted_documents")),
    )
    op.execute(
        "INSERT INTO deleted_documents (code, last_revision) SELECT document, max(revision) FROM proofs"
        " WHERE revision IS NOT NULL AND document NOT IN (SELECT code FROM documents) GROUP BY document"
    )
