import pytest
import time_machine
from sqlalchemy import update

from pm.extensions.database import db
from pm.health import figures
from pm.health.job_runs import note_run
from pm.outbox.relay_trouble.models import Outage
from pm.rules.ruleset import RuleSet
from pm.sending.sender import send_due
from pm.stores.mail_server import MailServer, Security, save_mail_server
from tests.support.admin import words_of
from tests.support.builders import ago, change_emails, make_rule, make_store, placed, report, send, set_settings
from tests.support.commands import pm
from tests.support.servers import free_port
from tests.support.shops import connect, deliver


@pytest.fixture
def running(mail):
    note_run("send")
    return mail


def banners(client, path="/profile"):
    return {banner.attrs["data-topic"]: words_of(banner) for banner in client.get(path).html.css(".banner")}


def links(client):
    return [link.attrs["href"] for link in client.get("/profile").html.css(".banner a")]


def queue_orders(count):
    make_rule()
    report(*(placed(str(number), email=f"buyer{number}@example.com") for number in range(count)))


def test_a_healthy_installation_has_no_banner(admin, running):
    queue_orders(3)
    assert banners(admin) == {}


@pytest.mark.one_database
def test_every_page_of_a_new_installation_says_why_nothing_would_be_sent(admin):
    for path in ("/", "/stores", "/users", "/no-such-page"):
        assert list(banners(admin, path)) == ["mail_server", "sender", "worker"]


@pytest.mark.one_database
def test_a_banner_links_only_to_what_the_user_can_open(sign_in):
    assert links(sign_in("admin")) == ["/settings/mail-server", "/settings", "/rq"]
    assert links(sign_in("support")) == []


@pytest.mark.one_database
def test_a_stranger_sees_no_banner(visitor):
    assert not banners(visitor, "/login")


@pytest.mark.one_database
def test_a_password_saved_under_another_key_is_named(app, admin):
    save_mail_server(MailServer("127.0.0.1", 25, Security.PLAIN, "shop", "password"))
    app.config["SECRET_KEY"] = "another"
    assert "SECRET_KEY_FALLBACKS" in banners(admin.sign_in(admin.user))["mail_server"]


@pytest.mark.one_database
def test_a_store_without_a_sender_is_named_unless_it_is_switched_off(admin, running):
    laden, boutique = make_store("de", name="<b>Laden</b>"), make_store("fr", name="Boutique")
    set_settings(sender_email="")
    set_settings(laden, sender_email="laden@example.com")
    set_settings(boutique, enabled="off")
    shown = banners(admin)
    assert shown["sender"].startswith("No sender address is set for Default store.")
    assert shown["switched_off"].startswith("Messaging is switched off for Boutique.")
    assert links(admin) == ["/settings?store=default", "/settings?store=fr"]


@pytest.mark.one_database
def test_test_mode_says_for_which_stores_it_is_on_and_where_their_mail_goes(admin, running, configure):
    set_settings(make_store(name="<b>Laden</b>"), test_mode="on")
    assert "Test Mode is on for <b>Laden</b>. Emails wait until you enter its recipient" in banners(admin)["test_mode"]
    set_settings(test_mode="on", test_mode_recipient="qa@example.com")
    assert "Test Mode is on. Emails go to qa@example.com, not to buyers." in banners(admin)["test_mode"]
    configure(test_mode_recipient="dev@example.com")
    assert "PM_TEST_MODE_RECIPIENT keeps Test Mode on. Emails go to dev@example.com" in banners(admin)["test_mode"]


@pytest.mark.one_database
def test_many_stores_share_one_short_banner(admin, running):
    for code in "abcde":
        set_settings(make_store(code, name=code.upper()), enabled="off")
    assert banners(admin)["switched_off"].startswith("Messaging is switched off for A, B, C and 2 more.")


@pytest.mark.one_database
def test_a_silent_worker_is_missed_after_five_minutes_and_pm_send_counts_as_one(admin, mail):
    with time_machine.travel(ago(minutes=6)):
        note_run("send")
    assert banners(admin)["worker"].startswith("The last worker ran 6 minutes ago.")
    pm("send")
    assert banners(admin) == {}


def test_a_worker_that_waits_for_a_slow_answer_is_not_missed(admin, mail):
    queue_orders(1)
    change_emails(token="held", lease_until=ago(seconds=-60))
    assert "worker" not in banners(admin)
    change_emails(lease_until=ago(seconds=1))
    assert "worker" in banners(admin)


def test_an_outage_shows_while_it_holds_mail_back(admin, running, configure):
    set_settings(hold_during_outage="on")
    queue_orders(1)
    configure(smtp_url=f"smtp://127.0.0.1:{free_port()}")
    send()
    db.session.execute(update(Outage).values(since=ago(hours=2)))
    assert "outage that began 2 hours ago. The mail server could not be reached." in banners(admin)["outage"]
    configure(smtp_url=running.url)
    send()
    assert banners(admin) == {}


def test_the_pace_says_how_long_the_backlog_will_take(admin, running):
    set_settings(batch_size=2)
    queue_orders(9)
    send_due()
    assert len(running.received) == 2
    words = (
        "Emails are waiting because the sending rate is 2 emails a minute. The backlog of 7 will take about 4 minutes."
    )
    assert banners(admin)["pace"].startswith(words)


@pytest.mark.one_database
def test_a_mailings_backlog_is_reckoned_at_four_fifths_of_the_pace(admin, running):
    set_settings(batch_size=5)
    queue_orders(20)
    assert "about 3 minutes" in banners(admin)["pace"]
    change_emails(bulk=True)
    assert "about 4 minutes" in banners(admin)["pace"]


@pytest.mark.one_database
def test_a_backlog_too_large_to_count_is_given_as_a_lower_bound(admin, running, monkeypatch):
    monkeypatch.setattr(figures, "BACKLOG_LIMIT", 4)
    set_settings(batch_size=1)
    queue_orders(9)
    assert "The backlog of over 4 will take more than 3 minutes." in banners(admin)["pace"]


@pytest.mark.one_database
def test_emails_that_are_held_are_not_blamed_on_the_pace(admin, running):
    queue_orders(9)
    set_settings(batch_size=1, test_mode="on")
    assert list(banners(admin)) == ["test_mode"]


def test_an_error_in_matching_shows_for_three_days(admin, running, monkeypatch):
    monkeypatch.setattr(RuleSet, "match", lambda *_: 1 / 0)
    with time_machine.travel(ago(days=4)):
        queue_orders(1)
    assert "matching" not in banners(admin)
    report(placed("a"), placed("b"))
    assert banners(admin)["matching"].startswith("Matching failed for 2 recent orders.")


def test_an_error_in_matching_clears_once_every_missing_email_is_sent_by_hand(admin, running, monkeypatch):
    make_rule("one", "GLUE")
    make_rule("two", "GLUE")
    with monkeypatch.context() as broken:
        broken.setattr(RuleSet, "match", lambda *_: 1 / 0)
        report(placed("a", "GLUE"))
    order = admin.get("/").html.css_first(".banner[data-topic=matching] a").attrs["href"]
    links = {link.attrs["href"] for link in admin.get(order).html.css("a[href*='/send/']")}
    assert len(links) == 2
    for link in links:
        assert "matching" in banners(admin)
        admin.submit(link, confirmed="1")
    assert "matching" not in banners(admin)


@pytest.mark.one_database
def test_failing_sources_are_named_and_all_but_two_are_folded_away(admin, client, running):
    for kind in ("magento", "shopify", "woocommerce"):
        connect(kind)
        deliver(client, kind, {"magento": "order", "shopify": "orders/create"}.get(kind, "order.created"), b"{")
    html = admin.get("/profile").html
    shown, folded = ([words_of(each) for each in html.css(f"{parent} > .banner")] for parent in (".banners", "details"))
    assert shown[0].startswith("The source magento is failing. 1 notification could not be read")
    assert (len(shown), len(folded)) == (2, 1)
