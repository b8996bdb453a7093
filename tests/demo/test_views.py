import pytest

from pm.app import create_app
from pm.demo.inbox import Inbox
from pm.demo.seed import set_up_shop
from pm.demo.views import MAILS_LISTED
from tests.support.admin import errors_of, words_of
from tests.support.builders import emails, send

ANN = {"first_name": "<b>Ann</b>", "last_name": "Lee", "email": "ann@example.com"}


@pytest.fixture
def guest(visitor, configure):
    configure(base_url="http://localhost")
    set_up_shop()
    visitor.get("/demo/enter/the-token")
    return visitor


def test_the_demos_routes_exist_only_in_the_demo(tmp_path):
    rules = create_app({"PM_DATA_DIR": str(tmp_path)}).url_map.iter_rules()
    assert [rule for rule in rules if "demo" in rule.rule + rule.endpoint] == []


def test_only_the_printed_link_signs_in(visitor):
    set_up_shop()
    assert [visitor.get(f"/demo/enter/{token}").status_code for token in ("another", "ü")] == [404, 404]
    assert visitor.get("/demo").status_code == 302
    assert "Welcome to the demo" in visitor.get("/demo/enter/the-token", follow_redirects=True).words


def test_the_button_places_an_order_whose_mail_reaches_the_inbox_with_its_pdf(guest):
    assert "No mail yet" in guest.get("/demo/inbox").words
    assert "has placed order 10001" in guest.submit("/demo/orders").words
    assert "has placed order 10002" in guest.submit("/demo/orders").words
    send()
    inbox = guest.get("/demo/inbox")
    assert len(inbox.html.css(".inbox-entry")) == len([email for email in emails() if email.status == "sent"]) >= 2
    link = inbox.html.css_first(".inbox-file").attrs["href"]
    assert (guest.get(link).mimetype, guest.get(link).data[:5]) == ("application/pdf", b"%PDF-")
    missing = (f"{link}9", "/demo/inbox/1/files/0", "/demo/inbox?mail=1", "/demo/shop/orders/1", "/demo/shop?store=x")
    assert {guest.get(path).status_code for path in missing} == {404}


def test_the_german_shop_sends_the_german_sheet_and_shows_a_name_as_it_was_typed(guest):
    assert "24,90 €" in guest.submit("/demo/shop?store=de", skus="SOLV-5", **ANN).words
    send()
    shown = words_of(guest.get("/demo/inbox").html.css_first("#message"))
    assert ("solvents_de.pdf" in shown, "Guten Tag <b>Ann</b> Lee" in shown) == (True, True)


def test_a_checkout_with_a_mistake_says_what_to_do_and_keeps_what_was_typed(guest):
    page = guest.submit("/demo/shop", **ANN | {"email": "ann"})
    assert errors_of(page).keys() == {"skus", "email"}
    assert page.html.css_first("#first_name").attrs["value"] == "<b>Ann</b>"
    assert errors_of(guest.submit("/demo/shop", skus="NOTHING", **ANN)).keys() == {"skus"}


def test_an_order_that_no_rule_covers_says_so(guest):
    guest.submit("/demo/shop", skus="SAW-240", **ANN)
    assert "No rule covers these products" in guest.get("/demo/shop/orders/10001/emails").text


def test_a_full_inbox_lists_the_newest_mail_and_says_how_much_there_is(guest, tmp_path):
    for number in range(MAILS_LISTED + 1):
        Inbox(tmp_path).keep(b"Subject: Mail %d\r\n\r\nHello" % number)
    page = guest.get("/demo/inbox")
    assert [words_of(each) for each in page.html.css(".inbox-subject")][::99] == ["Mail 100", "Mail 1"]
    assert "The newest 100 of 101" in page.words
