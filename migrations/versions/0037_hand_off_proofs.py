"""What an email that is handed over would prove."""

import sqlalchemy as sa
from alembic import op

revision = "0037"
down_revision = "0036"


def upgrade() -> None:
    op.add_column("emails", sa.Column("unconfirmed_proofs", sa.JSON()))
