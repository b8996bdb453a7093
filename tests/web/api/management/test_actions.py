"""What a program can do to emails, suppressions, mailings and recalls."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import update

from pm.accounts.models import Submission
from pm.accounts.submissions import prune_submissions
from pm.extensions.database import db
from pm.recalls import reminders
from tests.support.api import Program, make_token
from tests.support.builders import (
    ago,
    emails,
    event,
    make_rule,
    make_source,
    make_store,
    placed,
    report,
    send,
    set_settings,
    the_email,
)
from tests.support.mailings import load
from tests.support.recalls import past_buyers, sent_recall


@pytest.fixture
def sent(mail):
    make_source(), make_rule(), report(placed()), send()
    return the_email()


def test_a_repeated_request_mails_nobody_twice_however_late_it_comes(api, mail, sent):
    for path, body in ((f"emails/{sent.id}/resend", {}), (f"orders/{sent.order_id}/send", {"rule": "solvents"})):
        before = len(mail.received)
        api("POST", path, body, 400)
        for _ in range(2):
            assert api("POST", path, body, key=path).json == {"changed": 1, "left_out": {}}
            send()
        db.session.execute(update(Submission).values(at=ago(days=29)))
        prune_submissions()
        assert api("POST", path, body, key=path).json["changed"] == 1
        db.session.execute(update(Submission).values(reply=None))  # as after a crash
        assert "Retry-After" not in api("POST", path, body, 409, key=path).headers
        db.session.execute(update(Submission).values(at=ago(seconds=1)))  # as while it runs
        assert "Retry-After" in api("POST", path, body, 409, key=path).headers
        send()
        assert len(mail.received) == before + 1


def test_a_key_belongs_to_one_request_of_one_token_and_a_refusal_frees_it(app, api, sent):
    path = f"emails/{sent.id}/resend"
    assert api.refused_field("POST", path, {"address": "nobody"}, key="k") == "address"
    api("POST", path, {"address": "new@example.com"}, key="k")
    assert api.refused_field("POST", path, {"address": "other@example.com"}, key="k") == "Idempotency-Key"
    assert the_email().recipient == "new@example.com"
    Program(app)("POST", path, {"address": "other@example.com"}, key="k")
    assert the_email().recipient == "other@example.com"


def test_an_action_that_does_nothing_says_why(api, sent):
    assert "not Pending" in api("POST", f"emails/{sent.id}/cancel", status=409).json["detail"]
    api("POST", "suppressions", {"address": "Ann@example.com"}, 201)
    assert "suppress" in api("POST", f"emails/{sent.id}/resend", status=409, key="k").json["detail"]
    report(event("order.cancelled", "1001"))
    refusal = api("POST", f"orders/{sent.order_id}/send", {"rule": "solvents"}, 409, key="k")
    assert "The order was cancelled" in refusal.json["detail"]


def test_an_action_refuses_a_parameter_that_it_would_ignore(api, sent):
    assert api.refused_field("POST", f"emails/{sent.id}/resend?address=new@example.com", key="k") == "address"
    assert api.refused_field("POST", "emails/resend?q=+", {"count": 1}, key="k") == "q"
    assert api.refused_field("DELETE", "rules/solvents?dry_run=1") == "dry_run"
    assert (the_email().status, len(api.items("rules"))) == ("sent", 1)


def test_a_helpdesk_learns_the_codes_that_it_needs_without_reading_the_rules(app, sent):
    make_rule("later", name="Added later"), make_rule("other", skus="SAW-*")
    order = Program(app, role="support")("GET", f"orders/{sent.order_id}").json
    assert [(each["rule_code"], each["store"]) for each in order["emails"]] == [("solvents", "default")]
    assert sorted(order["sendable"]) == ["later", "solvents"]


def test_an_action_on_a_filter_needs_its_count(api, sent):
    assert api("POST", "emails/resend?status=sent", {"count": 0}, 409, key="k").json["count"] == 1
    assert api("POST", "emails/resend?status=sent", {"count": 1}, key="k").json["changed"] == 1
    api("POST", "emails/cancel?status=pending", {"count": 1})
    assert "token erp" in the_email().error


def test_an_opt_out_is_lifted_only_singly_and_with_manage(app, api):
    make_store("de")
    desk = Program(app, permissions=["log"])
    opt_out = desk("POST", "suppressions", {"address": "ann@example.com", "store": "de"}, 201).json
    desk("POST", "suppressions", {"address": "*@example.org", "note": "Gone"}, 201)
    assert desk("POST", "suppressions", {"address": "Ann@example.com", "store": "de"}, 200).json == opt_out
    assert desk.items("suppressions", scope="de") == [opt_out]
    assert desk("POST", "suppressions/lift", {"count": 1}).json == {"lifted": 1}
    desk("DELETE", f"suppressions/{opt_out['id']}", status=403)
    api("DELETE", f"suppressions/{opt_out['id']}", status=204)
    assert api.items("suppressions") == []
    assert api("POST", "suppressions/import?store=de", data="email\nbob@example.com\n").json["new"] == 1


def test_a_mailing_is_confirmed_against_its_count_and_its_buyers(api, mail):
    past_buyers(), make_rule("recall", active=False)
    mailing = api("POST", "mailings", {"rule": "recall"}, 201).json
    path = f"mailings/{mailing['id']}"
    assert (mailing["state"], mailing["count"], len(api.items(f"{path}/buyers", limit=3))) == ("counted", 3, 4)
    api("POST", f"{path}/confirm", {"count": 2}, 409, key="k")
    load("6", email="eve@example.com")
    assert api("POST", f"{path}/confirm", {"count": 3}, 409, key="k").json["count"] == 4
    assert emails() == []
    for key in ("k", "k", "another"):
        assert api("POST", f"{path}/confirm", {"count": 4}, key=key).json["state"] == "queued"
        send()
    assert len(mail.received) == 4
    api("DELETE", path, status=409)
    assert api("POST", f"{path}/stop").json["state"] == api.items("mailings")[0]["state"] == "stopped"
    api("POST", f"{path}/confirm", {"count": 4}, 409, key="after the stop")
    assert api("GET", path).json["progress"] == {"reached": 4, "waiting": 0, "in_doubt": 0, "not_reached": 1}


def test_a_tokens_mailing_waits_for_a_user_to_approve_it(api, admin):
    past_buyers(), make_rule("recall", active=False), set_settings(mailing_approval=True)
    path = f"mailings/{api('POST', 'mailings', {'rule': 'recall'}, 201).json['id']}"
    assert api("POST", f"{path}/confirm", {"count": 3}, key="a").json["state"] == "awaiting_approval"
    admin.submit(f"/{path}/approve")
    assert api("GET", path).json["state"] == "queued"


def test_a_recalls_answers_are_recorded_and_listed_and_the_others_reminded(api, mail, time_machine):
    rule = sent_recall()
    (bob,) = api.items("responses", rule="recall", group="unanswered", q="3")
    assert api.refused_field("POST", f"responses/{bob['id']}/answer", {"choice": "cake"}) == "choice"
    api("POST", f"responses/{bob['id']}/answer", {"choice": "Refund"})
    assert api.refused_field("POST", f"responses/{bob['id']}/correct", {"units": {bob["lines"][0]["id"]: 2}}) == "units"
    api("POST", f"responses/{bob['id']}/correct", {"units": {bob["lines"][0]["id"]: 1}})
    assert [(each["recipient"], each["choice"], each["units_corrected"]) for each in api.items("responses")] == [
        ("bob@example.com", "refund", 1)
    ]
    time_machine.move_to(ago(days=-2))
    api("POST", "responses/remind", {"rule": "recall", "count": 2}, key="k")
    reminders.queue_step(rule.id)
    assert sorted(each.recipient for each in emails() if each.trigger == "reminder") == [
        "ann@example.com",
        "cy@example.com",
    ]


@pytest.mark.one_database
def test_the_helpdesk_how_to_works_as_it_is_written(live_server, mail, sent):
    page = (Path(__file__).parents[4] / "docs/helpdesk.md").read_text()
    (script,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    environment = {"PM_URL": live_server, "PM_TOKEN": make_token("support")}
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == 0, done.stderr
        assert "1001 solvents sent" in done.stdout
        send()
    assert len(mail.received) == 2
