"""The buyer's page, its downloads, and PDFs in pieces"""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"

PIECE_BYTES = 512 * 1024


def upgrade() -> None:
    op.add_column("orders", sa.Column("link_version", sa.Integer(), server_default="0", nullable=False))
    op.add_column("rules", sa.Column("files", sa.Text(), server_default="auto", nullable=False))
    op.add_column("rules", sa.Column("keep_proof", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("revisions", sa.Column("version", sa.Text(), nullable=True))
    op.add_column("proofs", sa.Column("version", sa.Text(), nullable=True))
    op.add_column("proofs", sa.Column("linked", sa.Boolean(), nullable=True))
    op.create_table(
        "downloads",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("store_id", sa.Integer(), nullable=False),
        sa.Column("source_id", sa.Integer(), nullable=False),
        sa.Column("external_id", sa.Text(), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=True),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("first_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("times", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_downloads")),
        sa.UniqueConstraint(
            "external_id", "source_id", "sha256", name=op.f("uq_downloads_external_id_source_id_sha256")
        ),
    )
    op.create_index(op.f("ix_downloads_sha256"), "downloads", ["sha256"])
    _cut_pdfs_into_pieces()


def _cut_pdfs_into_pieces() -> None:
    pieces = op.create_table(
        "pdf_pieces",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["sha256"], ["pdfs.sha256"], name=op.f("fk_pdf_pieces_sha256"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("sha256", "position", name=op.f("pk_pdf_pieces")),
    )
    pdfs, database = sa.table("pdfs", sa.column("sha256"), sa.column("content", sa.LargeBinary)), op.get_bind()
    for sha256 in database.scalars(sa.select(pdfs.c.sha256)).all():
        content = database.scalars(sa.select(pdfs.c.content).where(pdfs.c.sha256 == sha256)).one()
        # Emptied at once, so that the pieces can take its place on the disk.
        database.execute(pdfs.update().where(pdfs.c.sha256 == sha256).values(content=b""))
        for position, start in enumerate(range(0, len(content), PIECE_BYTES)):
            piece = content[start : start + PIECE_BYTES]
            database.execute(pieces.insert().values(sha256=sha256, position=position, content=piece))
    op.drop_column("pdfs", "content")
