from typing import ClassVar


class Audited:
    """A model whose changes enter the audit trail. Columns declared with `info=SECRET` show no values."""

    audit_label: ClassVar[str] = "code"  # the attribute that names a row


SECRET = {"audit": "hide"}
UNAUDITED = {"audit": "skip"}
