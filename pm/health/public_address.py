"""Asks for the public address, once a rule needs it."""

from collections.abc import Iterator

from flask_babel import gettext as _
from sqlalchemy import exists, select

from pm.extensions.database import connection
from pm.health.finding import Finding, Level, Topic
from pm.outbox.link_hold import held_for_its_link, rules_lacking_an_address
from pm.outbox.models import IS_PENDING
from pm.rules.ruleset import rules_by_id


def missing_address() -> Iterator[Finding]:
    if not (rule_ids := rules_lacking_an_address()):
        return
    waiting = connection().scalar(select(exists().where(IS_PENDING, held_for_its_link())))
    if waiting or any(rules_by_id()[id].active for id in rule_ids):
        advice = _("Emails with an unsubscribe link wait until you enter it in the settings, or set PM_BASE_URL.")
        level = Level.PROBLEM if waiting else Level.WARNING
        yield Finding(Topic.PUBLIC_ADDRESS, level, _("No public address is set."), advice)
