"""What the tour promises, on the shop with its whole past."""

import json
from collections import Counter

from pm.demo.checkout import FIRST_NUMBER
from pm.demo.inbox import Inbox
from pm.demo.seed import seed_shop
from pm.outbox.figures.reading import figures_by_rule
from pm.rules.ruleset import rule_named
from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import ago, emails, send
from tests.support.commands import pm


def solvent_proof():
    rows = json.loads(pm("proof", "--format", "json").stdout)
    return [row for row in rows if row["document"] == "solvent-sheet"]


def test_a_visitor_buys_sees_the_block_reads_the_mail_and_sends_past_buyers_the_new_sheet(
    page, live_server, configure, tmp_path
):
    configure(base_url=live_server)
    seed_shop()
    past, outdated = emails(), {row["recipient"] for row in solvent_proof()}
    statuses = Counter(email.status for email in past)
    assert (statuses["failed"], statuses["pending"] > 0, len(outdated) > 20) == (6, True, True)
    assert len({email.sent_at.date() for email in past if email.sent_at}) > 25
    assert max(email.sent_at for email in past if email.sent_at) < ago(minutes=5)
    assert Inbox(tmp_path).ids() == []
    saw_recall, since = rule_named("saw-recall").id, ago(days=30)
    lately = [email for email in past if email.rule_id == saw_recall and email.sent_at and email.sent_at > since]
    assert figures_by_rule(since)[saw_recall]["sent"] == len(lately)

    saws = json.loads(pm("mailing", "report", "saw-recall", "--format", "json").stdout)
    assert Counter(row["status"] for row in saws)["not_reached"] == 2
    assert 0 < sum(row["units_corrected"] for row in saws) < sum(bool(row["choice"]) for row in saws) < len(saws)

    page.set_viewport_size(PHONE)
    page.goto("/demo/enter/the-token")
    assert page.locator(".tour a").count() == 10
    check_accessibility(page)
    page.click("text=Visit the shop")
    page.fill("#email", "visitor@example.com")
    check_accessibility(page)
    page.click("text=Place the order")
    assert "Handle with care" in page.inner_text(".pm-block")
    send()
    page.wait_for_selector("a.inbox-entry")
    check_accessibility(page)
    page.click("a.inbox-entry")
    assert "revision 2" in page.frame_locator("mail-frame iframe").locator("ul").inner_text()
    check_accessibility(page)

    pm("mailing", "start", "safety-sheets", "--outdated", "--yes")
    send()
    page.wait_for_selector(f".inbox-entry >> nth={len(outdated)}")
    revised = {row["recipient"] for row in solvent_proof() if row["revision"] == 2}
    assert revised == outdated | {"visitor@example.com"}
    assert len(Inbox(tmp_path).ids()) == len(revised)

    listed = pm("mailing", "buyers", "sander-recall", "--format", "json").stdout
    known = [row for row in json.loads(listed) if row["decision"] != "unknown_lot"]
    recalled = [int(row["order"]) - FIRST_NUMBER + 1 for row in known]
    assert 5 < len(recalled) < len(json.loads(listed))
    assert all(90 <= serial <= 200 for serial in recalled)
