import pytest
from sqlalchemy import select, update

from pm.documents.actions import add_file, delete_document, withdraw_file
from pm.documents.pieces import PIECE_BYTES
from pm.extensions.database import db
from pm.health.checks import findings
from pm.health.finding import Topic
from pm.orders.schema import OrderSnapshot
from pm.outbox.figures.reading import figures_by_rule
from pm.outbox.history.models import Download
from pm.outbox.history.proof import entries
from pm.privacy.export import all_held_on
from pm.rendering.success_page import blocks_for, orders_for
from pm.retention.pruning import prune
from tests.support.browser import check_accessibility, check_width
from tests.support.builders import (
    PDF,
    ago,
    make_block,
    make_document,
    make_rule,
    make_source,
    make_store,
    make_template,
    order,
    placed,
    report,
    secret_of,
    send,
    shipped,
    the_email,
)
from tests.support.buyer_page import LINKED, links_in

LONG = PDF + bytes(range(251)) * 5_000  # three pieces


@pytest.fixture
def sheet(mail):
    document = make_document(files={"": LONG})
    make_rule(template=make_template(LINKED), document_kinds=["safety"])
    return document


def page_of(mail, *args, **values):
    report(placed(*args, **values))
    send()
    return links_in(mail.received[-1].html)[0]


def files_on(client, page):
    return [client.get(link).data for link in links_in(client.get(page).text)]


def success_link(client, posted):
    headers = {"Authorization": f"Bearer {secret_of()}"}
    return links_in(client.post("/api/v1/success-blocks", json={"orders": [posted]}, headers=headers).json["html"])[0]


def test_the_current_revision_comes_first_and_then_the_one_that_was_sent(sheet, mail, client):
    page = page_of(mail)
    assert files_on(client, page) == [LONG]
    add_file(sheet, "", "never-sent.pdf", PDF + b"2")
    add_file(sheet, "", "new.pdf", PDF + b"3", "4.2 <b>")
    assert files_on(client, page) == [PDF + b"3", LONG]
    assert "Version 4.2 &lt;b&gt;" in client.get(page).text


@pytest.mark.parametrize("remove", [delete_document, lambda document: withdraw_file(document.revisions[0])])
def test_what_was_sent_stays_on_the_page_and_is_marked_as_withdrawn(sheet, mail, client, remove):
    page = page_of(mail)
    remove(sheet)
    assert files_on(client, page) == [LONG]
    assert "has been withdrawn" in client.get(page).text


def test_a_link_opens_no_file_of_another_order(sheet, mail, client):
    other = make_document("other", "GLUE", files={"": PDF + b"glue"}).revisions[0].sha256
    make_rule("glue", "GLUE", make_template(LINKED), document_kinds=["safety"])
    assert files_on(client, page_of(mail, "1", "GLUE")) == [PDF + b"glue"]
    assert client.get(f"{page_of(mail, '2')}/files/{other}").status_code == 404


def test_what_a_rule_sends_on_shipment_is_not_offered_before(sheet, mail, client):
    make_document("book", kind="ebook", files={"": PDF + b"book"})
    make_rule("books", trigger="shipment.created", document_kinds=["ebook"], pdfs={"own.pdf": PDF + b"own"})
    page = page_of(mail)
    assert files_on(client, page) == [LONG]
    report(shipped("1001", "1"))
    send()
    assert sorted(files_on(client, page)) == sorted([LONG, PDF + b"book", PDF + b"own"])


def test_the_page_has_the_stores_look_and_the_buyers_language(sheet, mail, client):
    make_store("de", name="Werkstatt", colour="#aa0011", locale="de_DE")
    text = client.get(page_of(mail, store="de"), headers={"Accept-Language": "en"}).text
    assert all(each in text for each in ("Werkstatt", "#aa0011", 'lang="de-DE"'))


def test_the_success_pages_link_works_before_and_after_its_order_arrives(app, client):
    make_source()
    make_document()
    make_rule(sends_email=False, shows_block=True, block_id=make_block(LINKED).id)
    page = success_link(client, order())
    assert files_on(client, page) == [PDF]
    report(placed())
    assert files_on(client, page) == files_on(client, success_link(client, {"id": "1001"})) == [PDF]
    assert all_held_on("ann@example.com")["downloads"][0]["times"] == 3


def test_a_success_block_has_no_link_that_leads_nowhere_and_the_admin_is_asked_for_the_address(client, configure):
    configure(smtp_url="smtp://relay.example.com")
    source = make_source()
    make_rule(sends_email=False, shows_block=True, block_id=make_block(LINKED).id)
    (block,) = blocks_for(orders_for(source, [OrderSnapshot.model_validate(order())]))
    assert links_in(block.html) == []
    assert Topic.PUBLIC_ADDRESS in [each.topic for each in findings()]


@pytest.mark.parametrize(
    ("asked", "part"),
    [
        ("0-0", slice(0, 1)),
        (f"{PIECE_BYTES - 3}-{2 * PIECE_BYTES + 3}", slice(PIECE_BYTES - 3, 2 * PIECE_BYTES + 4)),
        (f"{PIECE_BYTES}-", slice(PIECE_BYTES, None)),
        ("-10", slice(-10, None)),
        ("5-99999999", slice(5, None)),
    ],
)
def test_a_range_gives_just_those_bytes(sheet, mail, client, asked, part):
    reply = client.get(f"{page_of(mail)}/files/{sheet.revisions[0].sha256}", headers={"Range": f"bytes={asked}"})
    assert (reply.status_code, reply.data == LONG[part], reply.content_length) == (206, True, len(LONG[part]))


def test_a_download_joins_the_proof_once_however_it_is_resumed(sheet, mail, client, admin):
    page = page_of(mail)
    file = links_in(client.get(page).text)[0]
    assert client.head(file).content_length == len(LONG)
    assert client.get(file, headers={"Range": "bytes=99999999-"}).status_code == 416
    assert [each["downloaded_at"] for each in entries()] == [None]
    for asked in ("0-9", "10-"):
        client.get(file, headers={"Range": f"bytes={asked}"})
    download = db.session.scalars(select(Download)).one()
    assert ([each["downloaded_at"] for each in entries()], download.times) == ([download.first_at.isoformat()], 1)
    assert figures_by_rule(ago(days=1))[the_email().rule_id]["downloaded"] == 1
    assert "A mail scanner can cause a download" in admin.get(f"/proof/orders/{the_email().order_id}").text
    assert "Downloaded" in admin.get("/proof").text


def test_downloads_are_kept_as_long_as_proof(sheet, mail, client):
    files_on(client, page_of(mail))
    for days, kept in ((3_000, 1), (4_000, 0)):
        db.session.execute(update(Download).values(last_at=ago(days=days)))
        list(prune())
        assert len(db.session.scalars(select(Download)).all()) == kept


def test_one_link_cannot_take_every_thread_with_downloads_that_never_end(sheet, mail, client):
    file = links_in(client.get(page_of(mail, "slow")).text)[0]
    running = [client.get(file, buffered=False) for _ in range(17)]
    assert [each.status_code for each in running] == [200] * 16 + [429]
    for each in running:
        each.close()
    assert client.get(file).status_code == 200


@pytest.mark.server
@pytest.mark.one_database
def test_the_page_fits_a_phone_and_downloads_a_file(sheet, mail, page, live_server):
    sheet.title = "Betriebsanleitung_Hochdruckreiniger_Premium_2026"
    link = page_of(mail)
    add_file(sheet, "", "new.pdf", PDF, "4.2")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(live_server + link)
    check_width(page)
    check_accessibility(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == PDF
