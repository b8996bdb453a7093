import csv
from io import BytesIO

import pytest
from sqlalchemy import select

from pm import clock
from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from tests.support.admin import queries_for, rows_of
from tests.support.builders import make_template, send
from tests.support.buyer_page import links_in
from tests.support.mailings import load, queued
from tests.support.recalls import buyer, customer, reported, sent_recall, totals


def table(response):
    return list(csv.DictReader(response.text.removeprefix("\ufeff").splitlines(keepends=True)))


def test_staff_find_a_buyer_by_any_order_and_record_their_answer_and_units(mail, admin):
    rule = sent_recall()
    (row,) = rows_of(admin.get(f"/recalls/{rule.id}/buyers?q=%231"))
    assert row == ["2", "Ann Lee ann@example.com", "Reached", "–", "0 / 3"]
    ann = buyer(rule, "2")
    path, line = f"/recalls/buyers/{ann.id}", ann.lines[0].id

    assert f"Answer: Refund · {admin.user.email}" in admin.submit(f"{path}/answer", choice="refund").words
    assert "from 0 to 2" in admin.submit(f"{path}/correct", **{f"units-{line}": "3", f"shown-{line}": "0"}).words
    admin.submit(f"{path}/correct", all="yes")
    admin.submit(f"{path}/correct", **{f"units-{line}": "0", f"shown-{line}": "0"})  # an older tab, left untouched
    assert totals(rule)["corrected"] == (1, 3)
    admin.submit(f"{path}/correct", **{f"units-{line}": "1", f"shown-{line}": "2"})
    assert totals(rule)["corrected"] == (0, 2)
    assert len(db.session.scalars(select(AuditEntry).filter_by(kind="recalls")).all()) == 3


def test_those_not_reached_get_a_letter_whose_link_works_and_count_once_it_is_posted(mail, admin, client):
    rule = sent_recall(template=make_template("<p>Stop using it.</p><script>alert(1)</script>"))
    base = f"/recalls/{rule.id}"
    (contact,) = table(admin.get(f"{base}/contacts"))
    assert (contact["phone"], contact["address"]) == ("0113 496 0000", "Di Lee\n1 High Street\nLeeds LS1 1AA")
    letters = admin.get(f"{base}/letters")
    assert ("Stop using it." in letters.words, "alert(1)" in letters.text) == (True, False)
    di = letters.html.css_first("[name=ids]").attrs["value"]

    for _ in range(2):
        admin.submit(f"{base}/posted", ids=di)
    assert (totals(rule)["told"], reported()["5"]["reason"]) == ((4, 6), "Reached by post")
    assert "No letters to print" in admin.get(f"{base}/letters").words
    admin.submit(f"{base}/posted?undo=1", ids=di)
    assert (totals(rule)["told"], reported()["5"]["status"]) == ((3, 5), "not_reached")

    client.post(links_in(letters.text)[0], data={"choice": "repair"})
    assert reported()["5"]["choice"] == "repair"


@pytest.mark.one_database
def test_a_file_of_corrected_units_lists_the_rows_that_fit_no_order(mail, admin):
    rule = sent_recall()
    page = admin.submit(f"/recalls/{rule.id}/corrections", file=(BytesIO(b"order\n3\n77\n"), "done.csv"))
    assert rows_of(page) == [["3", "77", "", "The recall has no order with this number."]]
    assert totals(rule)["corrected"] == (1, 1)


@pytest.mark.one_database
def test_only_a_month_that_has_begun_can_be_exported(mail, admin):
    path = f"/recalls/{sent_recall().id}/month?month="
    told = table(admin.get(f"{path}{clock.now():%Y-%m}"))[1]
    assert [told[name] for name in ("figure", "buyers", "units", "final")] == ["told", "3", "5", "no"]
    assert {admin.get(path + month).status_code for month in ("9999-12", "2026-13", "soon")} == {404}


@pytest.mark.one_database
def test_the_page_takes_no_more_queries_for_more_buyers(mail, admin):
    rule = sent_recall()
    few = queries_for(admin, f"/recalls/{rule.id}")
    for number in range(10, 20):
        load(str(number), customer=customer(f"buyer{number}"))
    queued(rule)
    send()
    assert queries_for(admin, f"/recalls/{rule.id}") == few
