import re

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.webhooks.queue import Announcement, announce
from tests.support.admin import errors_of
from tests.support.webhooks import Receiver, make_webhook, messages, post_due


def happen():
    announce([Announcement("email.sent", {"recipient": "<b>ann@example.com"}, "ann@example.com")])


def test_an_admin_adds_a_webhook_sees_each_try_and_replays_a_message(admin, configure):
    configure(allow_private_webhooks=True)
    with Receiver() as receiver:
        made = admin.submit("/webhooks/new", url=receiver.url, events=["email.sent"], active="y")
        receiver.secret, receiver.status = re.search(r"whsec_[\w+/=]+", made.text)[0], 500
        happen()
        post_due()
        (message,) = messages()
        webhook, page = f"/webhooks/{message.webhook_id}", f"/webhooks/messages/{message.id}"
        assert "HTTP 500" in admin.get(f"{webhook}?state=pending").text
        assert receiver.secret not in admin.get(f"{webhook}/edit").text
        receiver.status = 200
        assert "1 message is queued again" in admin.submit(f"{webhook}/replay").text
        post_due()
        assert "0 messages are queued again" in admin.submit(f"{webhook}/replay").text
        admin.submit(page)
        post_due()
    text = admin.get(page).text
    assert (re.findall(r"HTTP (\d+)", text), "<b>ann" in text) == (["500", "200", "200"], False)
    assert len({each["webhook-id"] for each in receiver.headers}) == 1
    entries = db.session.scalars(select(AuditEntry).filter_by(kind="webhooks").order_by(AuditEntry.id)).all()
    assert [each.action for each in entries] == ["created", "replayed", "replayed"]
    assert entries[0].details["encrypted_secret"] == [None, "•••"]


@pytest.mark.one_database
@pytest.mark.parametrize("wrong", [{"url": "crm"}, {"secret": "short"}, {"events": []}, {"events": ["x"]}])
def test_a_wrong_field_gets_an_error(admin, wrong):
    assert errors_of(admin.submit("/webhooks/new", **{"url": "https://crm.example", "events": ["email.sent"]} | wrong))


def test_a_secret_is_replaced_and_a_webhook_deleted_only_after_a_question(admin):
    webhook = make_webhook()
    path, before = f"/webhooks/{webhook.id}", webhook.encrypted_secret
    happen()
    assert "whsec_" not in admin.submit(f"{path}/secret").text
    assert "whsec_" in admin.submit(f"{path}/secret", confirmed="yes").text
    assert webhook.encrypted_secret != before
    admin.submit(f"{path}/delete")
    assert len(messages()) == 1
    admin.submit(f"{path}/delete", confirmed="yes")
    assert messages() == []


@pytest.mark.one_database
def test_webhooks_need_config_and_log(sign_in):
    clients = [sign_in(permissions=each) for each in (["config"], ["log"], ["config", "log"])]
    assert [each.get("/webhooks").status_code for each in clients] == [403, 403, 200]
