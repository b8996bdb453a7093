"""For the question before Resend and Send now."""

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, select

from pm.extensions.database import connection
from pm.extensions.reason import Reason
from pm.outbox.models import Email
from pm.outbox.protocol.holds import Holds, diversion
from pm.outbox.suppression import Suppressions
from pm.stores.lookup import buyer_key


def warnings_for(rule_id: int, store_id: int, holds: Holds | None = None) -> list[str]:
    """Why an email that can be sent would still not reach its buyer now."""
    if hold := (holds or Holds()).of_rule(rule_id, store_id):
        return [_("It would stay Pending. %(reason)s.", reason=hold.translated())]
    tester = diversion(store_id)
    return [_("Test Mode is on, so it would go to %(address)s.", address=tester)] if tester else []


def suppression_behind(obstacle: Reason | None, address: str, store_id: int) -> list[str]:
    """The sender stops at its first obstacle, but a suppressed address would stop the email too."""
    suppressed = Suppressions(addresses=[address]).skip_reason(buyer_key(address), store_id, optional=False)
    if not suppressed or suppressed == obstacle:
        return []
    return [_("It would be cancelled. %(reason)s.", reason=suppressed.translated())]


def warnings_for_several(which: ColumnElement[bool]) -> list[str]:
    kinds = connection().execute(select(Email.rule_id, Email.store_id).where(which).distinct()).all()
    holds = Holds()
    warnings = {warning for rule_id, store_id in kinds for warning in warnings_for(rule_id, store_id, holds)}
    return [_("For some or all of them: %(warning)s", warning=warning) for warning in sorted(warnings)]
