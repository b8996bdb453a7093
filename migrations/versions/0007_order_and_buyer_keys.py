"""Loaded numbers are kept apart from shops' ids, both spellings of a domain get one key, and deleted sources are noted.

Hashes of addresses stay as they are. Many outlive their address, so they are looked up under both spellings.
"""

import idna
import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ADDRESS_KEYS = {
    "orders": "email_key",
    "emails": "recipient_key",
    "proofs": "recipient_key",
    "suppressions": "address",
    "users": "email",
}
# In WooCommerce an order's id is usually its number too, so what was loaded from the shop itself is left alone.
LOADED_WITHOUT_ID = """
    orders.loaded AND orders.external_id IN (orders.number, orders.number || ' (store ' || orders.store_id || ')')
    AND orders.source_id NOT IN (
        SELECT id FROM sources JOIN polls ON source_id = id WHERE kind = 'woocommerce' AND purpose = 'history'
    )
"""


def upgrade():
    op.create_table(
        "deleted_sources",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deleted_sources")),
    )
    give_stand_in_ids()
    for table, column in ADDRESS_KEYS.items():
        respell(sa.table(table, sa.column(column)).c[column])


def give_stand_in_ids():
    # An event that still waits names the shop's id, and goes on waiting for the shop's order.
    for table, condition in {"ledger": "", "proofs": "", "order_events": "applied_at IS NOT NULL AND"}.items():
        op.execute(
            f"UPDATE {table} SET external_id = 'number:' || external_id WHERE {condition} EXISTS ("
            f"SELECT 1 FROM orders WHERE orders.source_id = {table}.source_id"
            f" AND orders.external_id = {table}.external_id AND {LOADED_WITHOUT_ID})"
        )
    op.execute(f"UPDATE orders SET external_id = 'number:' || external_id WHERE {LOADED_WITHOUT_ID}")


def respell(column):
    database = op.get_bind()
    is_ascii = "{0} ~ '^[ -~]*$'" if database.dialect.name == "postgresql" else "{0} NOT GLOB '*[^ -~]*'"
    unusual = column.like("%xn--%") | sa.text(f"NOT ({is_ascii.format(column.name)})")
    for old in database.scalars(sa.select(column).where(unusual).distinct()).all():
        local, at, domain = old.rpartition("@")
        try:
            new = f"{local}@{idna.decode(idna.encode(domain, uts46=True))}" if at else old
        except UnicodeError:
            continue
        # Two users who differ only in the spelling cannot be merged. The one who has the key already keeps it.
        if new == old or (column.table.name == "users" and database.scalar(sa.select(column).where(column == new))):
            continue
        database.execute(column.table.update().where(column == old).values({column.name: new}))
