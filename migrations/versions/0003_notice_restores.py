"""Notice a restore or a copy"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

IDENTITY = (
    "SELECT concat_ws('/', system_identifier, oid, CAST(CAST('database_identity' AS regclass) AS oid))"
    " FROM pg_control_system(), pg_database WHERE datname = current_database()"
)


def upgrade() -> None:
    op.create_table(
        "restores",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_restores")),
    )
    database_identity = op.create_table(
        "database_identity",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("sends", sa.BigInteger(), nullable=False),
        sa.Column("paused_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("sign", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_database_identity")),
    )
    database = op.get_bind()
    # Not random: a backup from before this migration must find the same counter when it is migrated again.
    salt = database.exec_driver_sql("SELECT buyer_salt FROM installation").scalar_one()
    name, identity = hashlib.sha256(salt.encode()).hexdigest()[:16], ""
    if database.dialect.name == "postgresql":
        identity = database.exec_driver_sql(IDENTITY).scalar_one()
    else:
        file = Path(str(database.engine.url.database))
        (counter := file.with_name(f"send-counter-{name}")).touch(mode=0o600)
        with suppress(PermissionError):  # if root migrates, the service's user must still be able to open it
            os.chown(counter, file.stat().st_uid, file.stat().st_gid, follow_symlinks=False)
    op.bulk_insert(database_identity, [{"id": 1, "name": name, "identity": identity, "sends": 0}])
