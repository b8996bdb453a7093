import pytest
from sqlalchemy import select

from pm.extensions.database import db
from pm.recalls import actions
from pm.recalls.models import Recall, RecallBuyer
from tests.support.builders import make_rule, make_store, make_template, placed, report, send
from tests.support.buyer_page import links_in
from tests.support.recalls import answer_path, buyer, reported, sent_recall, totals


def test_a_buyer_answers_and_changes_their_mind_until_a_unit_is_corrected(mail, client):
    rule, path = sent_recall(), answer_path(mail, "ann")
    page = client.get(f"{path}?choice=repair").text
    assert all(f'value="{each}"' in page for each in ("repair", "refund", "not-owned"))
    assert ("ann@example.com" in page, reported()["2"]["choice"]) == (False, None)

    assert client.post(path, data={"choice": " Repair"}).status_code == 200
    first = reported()["2"]
    client.post(path, data={"choice": "repair"})
    assert (reported()["2"], first["choice"], bool(first["responded_at"])) == (first, "repair", True)
    client.post(path, data={"choice": "refund"})

    ann = buyer(rule, "2")
    actions.set_corrected(ann, {ann.lines[0].id: 1}, "staff@shop.example")
    assert client.post(path, data={"choice": "repair"}).status_code == 409
    assert (totals(rule)["answered"], totals(rule)["chose:refund"]) == ((1, 3), (1, 3))


def test_opening_the_page_writes_nothing_even_before_the_email_is_counted(mail, client):
    make_rule("recall", choices=["repair"])
    report(placed())
    send()
    page = client.get(path := answer_path(mail, "ann")).text
    assert ('value="repair"' in page, "Product SOLV-5" in page) == (True, True)
    assert [db.session.scalar(select(model.id)) for model in (Recall, RecallBuyer)] == [None, None]
    assert "We have your answer" in client.post(path, data={"choice": "repair"}).text


@pytest.mark.one_database
@pytest.mark.parametrize("data", [{}, {"choice": ""}, {"choice": "replacement"}, {"choice": "rep\0air"}])
def test_an_answer_that_was_not_offered_records_nothing(mail, client, data):
    rule = sent_recall()
    assert client.post(answer_path(mail, "bob"), data=data).status_code == 400
    assert "answered" not in totals(rule)


@pytest.mark.one_database
def test_an_orders_own_email_asks_in_the_buyers_language_and_a_choice_stays_text(mail, client):
    make_store("de", locale="de_DE")
    make_rule("recall", choices=["<b>Gutschein</b>"])
    report(placed(store="de"))
    send()
    page = client.post(answer_path(mail, "ann"), data={"choice": "<b>Gutschein</b>"}).text
    assert ('lang="de' in page, "<b>Gutschein" in page, reported()["1001"]["choice"]) == (
        True,
        False,
        "<b>Gutschein</b>",
    )


@pytest.mark.one_database
def test_a_template_with_its_own_link_gets_no_second(mail):
    make_rule(choices=["refund"], template=make_template('<a href="{{ order.response_url }}">Answer</a>'))
    report(placed())
    send()
    assert len(links_in(mail.received[0].html)) == 1


@pytest.mark.one_database
def test_once_the_choices_are_gone_there_is_nothing_to_answer(mail, client):
    sent_recall().choices = []
    db.session.commit()
    reply = client.post(answer_path(mail, "bob"), data={"choice": "repair"})
    assert (reply.status_code, "nothing to answer" in reply.text) == (409, True)
