"""Warns of conditions on facts that an order does not have yet when the rule is tried on it."""

import re

from flask_babel import gettext as _

from pm.matching.wording import listed
from pm.orders.models import EventType
from pm.rules.models import Rule

_COMES_WITH_A_SHIPMENT = re.compile(r"item\.attributes\.(.*[\W_])?(lot|batch|serial)s?([\W_].*|number|no)?")


def late_fact_warnings(rule: Rule) -> list[str]:
    fields = rule.conditions.when.fields
    if not (facts := listed(each.label(_) for each in fields if _COMES_WITH_A_SHIPMENT.fullmatch(each.name))):
        return []
    warnings = []
    if rule.sends_email and rule.trigger in (EventType.PLACED, EventType.INVOICED):
        words = _(
            "This is usually not known until the order ships: %(facts)s. With this trigger, it counts only if it "
            "arrives within a day. For new orders, use the trigger Shipment Created. A mailing to past buyers works "
            "with any trigger.",
            facts=facts,
        )
        warnings.append(words)
    if rule.shows_block:
        warnings.append(_("The success page is shown before this is usually known: %(facts)s.", facts=facts))
    return warnings
