"""A buyer whose domain has two spellings has one history, also where 1.0.0 hashed the punycode."""

import pytest
from sqlalchemy import update

from pm.extensions.database import connection, db
from pm.outbox import reasons
from pm.outbox.history.models import LedgerEntry
from pm.rules.models import ONCE
from pm.stores.lookup import buyer_key, buyer_keys
from tests.support.builders import emails, make_rule, placed, report, send
from tests.support.mailings import load, queued

UNICODE, PUNYCODE = "info@müller-bau.de", "info@xn--mller-bau-q9a.de"


@pytest.fixture(params=["today's hash", "the punycode's hash"])
def rule(mail, request):
    """A once-only rule that has mailed the buyer."""
    rule = make_rule(repeat_days=ONCE)
    report(placed("1", email=PUNYCODE))
    send()
    if request.param == "the punycode's hash":
        (key,) = buyer_keys(PUNYCODE) - {buyer_key(PUNYCODE)}
        connection().execute(update(LedgerEntry).values(buyer_key=key))
        db.session.commit()
    return rule


def test_a_once_only_rule_does_not_mail_the_other_spelling(rule, mail):
    report(placed("2", email=UNICODE))
    send()
    assert (len(mail.received), emails()[-1].error) == (1, reasons.NO_REPEAT)


def test_a_mailing_skips_the_other_spelling_of_a_buyer_who_has_the_email(rule, mail):
    report(placed("1", "SOCK", email=PUNYCODE, updated_at="2099-01-01T00:00:00Z"))  # so only the address tells
    load("2", email=UNICODE)
    load("3", email="bob@example.com")
    queued(rule)
    send()
    assert [message.recipients for message in mail.received] == [[PUNYCODE], ["bob@example.com"]]
