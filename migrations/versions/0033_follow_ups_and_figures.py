"""Follow-ups, and each rule's figures, counted from the log"""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"

FIGURES = ("matched", "sent", "delivered", "bounced", "opted_out", "downloaded")
QUARTER_OF = {
    "postgresql": "to_timestamp(floor(extract(epoch FROM at) / 900) * 900)",
    "sqlite": "datetime(strftime('%s', substr(at, 1, 19)) / 900 * 900, 'unixepoch') || '.000000'",
}
COUNT_THE_LOG = """
    INSERT INTO rule_counts (rule_id, start, merged, matched, sent, delivered, bounced, opted_out, downloaded)
    SELECT rule_id, {quarter}, true, sum(matched), sum(sent), sum(delivered), sum(bounced), 0, 0
    FROM (
        SELECT rule_id, created_at AS at, 1 AS matched, 0 AS sent, 0 AS delivered, 0 AS bounced FROM emails
        UNION ALL
        SELECT rule_id, at, 0,
            CASE WHEN result = 'accepted' THEN 1 ELSE 0 END,
            CASE WHEN attempts.delivery IN ('delivered', 'complained') THEN 1 ELSE 0 END,
            CASE WHEN attempts.delivery = 'bounced' THEN 1 ELSE 0 END
        FROM attempts JOIN emails ON emails.id = email_id
        WHERE attempts.diverted_to IS NULL AND (result = 'accepted' OR attempts.delivery IS NOT NULL)
    ) AS counts
    GROUP BY 1, 2
"""


def upgrade() -> None:
    op.add_column("rules", sa.Column("after", sa.Text()))
    op.add_column("rules", sa.Column("unless_reordered", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("suppressions", sa.Column("rule_id", sa.Integer()))
    replacing = sa.text("replaces IS NOT NULL")
    op.create_index("ix_orders_replaces", "orders", ["replaces"], sqlite_where=replacing, postgresql_where=replacing)
    op.create_table(
        "rule_counts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("rule_id", sa.Integer(), nullable=False),
        sa.Column("start", sa.DateTime(timezone=True), nullable=False),
        sa.Column("merged", sa.Boolean(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in FIGURES),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rule_counts")),
    )
    op.execute(COUNT_THE_LOG.format(quarter=QUARTER_OF[op.get_bind().dialect.name]))
    op.create_index(op.f("ix_rule_counts_start"), "rule_counts", ["start"])
    op.create_index(op.f("ix_rule_counts_rule_id_start"), "rule_counts", ["rule_id", "start"])
    new = sa.text("NOT merged")
    op.create_index("ix_rule_counts_new", "rule_counts", ["id"], sqlite_where=new, postgresql_where=new)
