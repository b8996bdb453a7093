"""A mailing keeps its own copy of its rule's conditions."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade():
    op.add_column("mailings", sa.Column("conditions", sa.JSON(none_as_null=True)))
    rules, mailings = (sa.Table(name, sa.MetaData(), autoload_with=op.get_bind()) for name in ("rules", "mailings"))
    unfinished = mailings.c.in_progress | mailings.c.confirmed_at.is_(None)
    for rule in op.get_bind().execute(sa.select(rules).where(rules.c.id.in_(sa.select(mailings.c.rule_id)))).all():
        conditions = {
            "stores": {"ids": rule.store_ids},
            "customer_groups": {"names": rule.customer_groups},
            "skus": {"text": rule.skus, "match_children": rule.match_children},
        }
        # A finished mailing gets none if its rule was edited since: what it went by is no longer known.
        known = unfinished | (mailings.c.rule_version == rule.version)
        op.get_bind().execute(
            mailings.update().where(mailings.c.rule_id == rule.id, known).values(conditions=conditions)
        )
