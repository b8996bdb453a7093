from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import func, select

from pm.extensions.database import db
from pm.outbox.delivery.report import ReportKind
from pm.outbox.figures.models import RuleCount
from pm.outbox.figures.reading import figures_by_rule, figures_over_time
from pm.retention.pruning import prune
from tests.support.builders import ago, emails, make_rule, placed, report, send, set_settings
from tests.support.delivery import about, apply

pytestmark = pytest.mark.usefixtures("app")


def figures(rule):
    db.session.commit()
    return {name: count for name, count in figures_by_rule(ago(days=1))[rule.id].items() if count}


def test_an_email_counts_by_its_highest_report_however_often_and_in_whatever_order_they_come(mail):
    rule = make_rule()
    report(*(placed(name, email=f"{name}@example.com") for name in "abca"))
    send()
    first, second, third = mail.received
    kinds = (ReportKind.DELIVERED, ReportKind.HARD_BOUNCE, ReportKind.DELIVERED, ReportKind.HARD_BOUNCE)
    for kind in kinds:
        apply(about(first, kind), about(second, ReportKind.DELIVERED), about(third, ReportKind.COMPLAINED))
    assert figures(rule) == {"matched": 3, "sent": 3, "delivered": 2, "bounced": 1, "opted_out": 1}


def test_a_diverted_email_is_matched_and_not_sent(mail):
    rule = make_rule()
    set_settings(test_mode="true", test_mode_recipient="me@shop.example")
    report(placed())
    send()
    assert (len(mail.received), figures(rule)) == (1, {"matched": 1})


def test_an_opt_out_counts_once_for_the_rule_whose_link_was_used_until_it_is_undone(app, mail):
    set_settings(base_url="https://pm.example")
    rule = make_rule(optional=True)
    report(placed())
    send()
    link = mail.received[0].message["List-Unsubscribe"].strip("<> ").removeprefix("https://pm.example")
    for _ in range(2):
        app.test_client().post(link)
    assert figures(rule)["opted_out"] == 1
    app.test_client().post(link, data={"undo": "1"})
    assert "opted_out" not in figures(rule)


def test_figures_outlast_the_log_and_pruning_merges_their_rows(mail):
    rule, start = make_rule(), ago(days=3).replace(minute=1)
    set_settings(log_retention_days=1)
    for days, number in ((0, "1"), (0, "2"), (1, "3")):
        with time_machine.travel(start + timedelta(days=days, seconds=int(number))):
            report(placed(number))
            send()
    with time_machine.travel(start + timedelta(days=400)):
        list(prune())
    periods = figures_over_time(rule.id, [start.replace(minute=0) + timedelta(days=day, hours=-1) for day in range(3)])
    assert [(each["matched"], each["sent"]) for each in periods] == [(2, 2), (1, 1), (0, 0)]
    assert (emails(), db.session.scalar(select(func.count()).select_from(RuleCount))) == ([], 2)
