"""For the question before Resend and Send now."""

from flask_babel import gettext as _

from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.holds import diversion
from pm.outbox.link_hold import link_hold
from pm.outbox.outages import reasons_to_wait
from pm.outbox.suppression import Suppressions
from pm.rules.models import Rule
from pm.stores.lookup import buyer_key, stores_by_id


def warnings_for(rule: Rule | None, order: Order, address: str) -> list[str]:
    """Why sending now would not reach the buyer now."""
    buyer, store_id = buyer_key(address), order.store_id
    objections = (
        not rule and reasons.RULE_DELETED,
        store_id not in stores_by_id() and reasons.STORE_DELETED,
        reasons.ORDER_CLOSED.get(order.state),
        Suppressions(addresses=[address]).skip_reason(buyer, store_id, optional=bool(rule and rule.optional)),
    )
    warnings = [_("It would be cancelled. %(reason)s.", reason=each.translated()) for each in objections if each]
    if hold := reasons_to_wait().get(store_id) or (rule and link_hold(rule.id, store_id)):
        warnings.append(_("It would stay Pending. %(reason)s.", reason=hold.translated()))
    elif tester := diversion(store_id):
        warnings.append(_("Test Mode is on, so it would go to %(address)s.", address=tester))
    return warnings
