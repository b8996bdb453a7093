"""More of a store's look, and a template's history"""

import re

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"

# An underscore within a word, as in an email address, is no markup.
MARKUP = re.compile(r"[\\*\[<]|(?<![^\W_])_|_(?![^\W_])")


def upgrade() -> None:
    for name in ("background", "header_colour", "header_align", "font"):
        op.add_column("stores", sa.Column(name, sa.Text()))
    op.add_column("stores", sa.Column("footers", sa.JSON()))
    op.add_column("templates", sa.Column("version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("attempts", sa.Column("template_id", sa.Integer()))
    op.add_column("attempts", sa.Column("template_version", sa.Integer()))
    op.create_table(
        "template_versions",
        sa.Column("template_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("saved_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("saved_by", sa.Text()),
        sa.Column("texts", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["template_id"], ["templates.id"], name="fk_template_versions_template_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("template_id", "number", name="pk_template_versions"),
    )
    _keep_first_versions()
    _escape_footers()


def _escape_footers() -> None:
    """A footer was plain text, and is now Markdown."""
    stores, connection = sa.table("stores", sa.column("id"), sa.column("footer")), op.get_bind()
    for store in connection.execute(sa.select(stores).where(stores.c.footer.is_not(None))).all():
        escaped = MARKUP.sub(r"\\\g<0>", store.footer)
        connection.execute(stores.update().where(stores.c.id == store.id).values(footer=escaped))


def _keep_first_versions() -> None:
    metadata, connection = sa.MetaData(), op.get_bind()
    templates, versions = (
        sa.Table(name, metadata, autoload_with=connection) for name in ("templates", "template_versions")
    )
    for row in connection.execute(sa.select(templates)).mappings().all():
        texts = {name: row[name] for name in ("subject", "body", "markdown", "sections", "variants", "notice")}
        connection.execute(
            versions.insert().values(template_id=row["id"], number=1, saved_at=row["updated_at"], texts=texts)
        )
