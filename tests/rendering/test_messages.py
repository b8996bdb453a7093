import email
import email.policy
import re
import select
import socket
from email.header import decode_header, make_header

import pytest
from email_validator import EmailNotValidError, validate_email
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from pm.addresses import address_key, wire_form
from pm.outbox import reasons
from pm.rendering.emails import Rendered
from pm.rendering.plain_text import html_to_text
from pm.sending.mime import attachment_names, build_message
from pm.stores.settings import Settings
from pm.text import one_line
from tests.support.builders import (
    PDF,
    emails,
    event,
    line,
    make_rule,
    make_store,
    make_template,
    placed,
    report,
    send,
    set_settings,
    shipped,
)

pytestmark = pytest.mark.one_database


def sent(mail, *events, rule=None, **template):
    make_rule(template=make_template(**template), **rule or {})
    report(*events or [placed()])
    send()
    return mail.only


def buyer(name):
    return placed(customer={"email": "ann@example.com", "first_name": name})


@pytest.mark.parametrize(
    "name", ["Doe, Jane", 'Jo "JJ" O\'Neil', "Müller, Jörg", "=?utf-8?q?x?=", "a\\b <c@d.example>"]
)
def test_each_address_header_parses_back_to_one_address_with_that_name(mail, name):
    set_settings(sender_name=name, reply_to="help@example.com")
    message = sent(mail, buyer(name)).message
    assert [
        (each.display_name, each.addr_spec)
        for header in ("From", "To", "Reply-To")
        for each in message[header].addresses
    ] == [
        (name, "shop@example.com"),
        (name, "ann@example.com"),
        ("", "help@example.com"),
    ]


def test_a_line_break_in_a_name_makes_no_new_header(mail):
    message = sent(mail, buyer("Ann\r\nBcc: spy@example.com"), subject="For {{ customer.name }}")
    assert (message.subject, message.message["Bcc"]) == ("For Ann Bcc: spy@example.com", None)


def test_a_buyers_text_is_shown_as_typed(mail):
    name = "<b>{{ order.total }}</b> & Co"
    message = sent(mail, buyer(name), subject="{{ customer.name }}")
    assert message.subject == name
    assert message.text.startswith(f"Hello {name}\n")
    assert "Hello &lt;b&gt;{{ order.total }}&lt;/b&gt; &amp; Co" in message.html


def test_long_lines_and_leading_dots_arrive_unchanged(mail):
    text = "x" * 5_000 + "\n.\n.dot\n" + "." * 200
    message = sent(mail, body=f"<pre>{text}</pre>", subject="y" * 2_000)
    assert max(map(len, message.raw.split(b"\r\n"))) <= 998
    assert text in message.text
    assert text in message.html.replace("\r\n", "\n")


def built(rendered, name=""):
    return b"".join(build_message(rendered, Settings(sender_email="a@example.com"), (name, "b@example.com"), [], "x"))


@given(st.text(" \t\n\r.=é", max_size=200) | st.text("a é", min_size=70, max_size=200))
def test_any_text_survives_its_encoding(text):
    raw = built(Rendered("", "", text))
    part = email.message_from_bytes(raw).get_payload(0)
    assert part.get_payload(decode=True).decode() == re.sub(r"\r\n|\r|\n", "\r\n", text)


def test_an_attachment_keeps_its_name_and_bytes(mail):
    pdfs = {"Prüfbericht; Größe 2.pdf": PDF, 'a "b".pdf': PDF + b"\n"}
    message = sent(mail, rule={"pdfs": pdfs})
    assert message.attachments == pdfs
    assert {part.get_content_type() for part in message.message.iter_attachments()} == {"application/pdf"}


@given(st.text(max_size=300) | st.text("ab ", min_size=70), st.text(max_size=100) | st.just("Ж" * 100))
def test_any_subject_and_name_survive_the_headers(subject, name):
    subject, name = one_line(subject), " ".join(one_line(name).split())
    raw = built(Rendered(subject, "", ""), name)
    message = email.message_from_bytes(raw, policy=email.policy.default)
    assert raw.isascii()
    assert max(map(len, raw.split(b"\r\n"))) <= 998
    assert all(len(line) <= 76 for line in raw.split(b"\r\n") if b"=?utf-8?" in line)
    (to,) = message["To"].addresses
    # This parser puts a space between a name's encoded words, against RFC 2047. The older one does not.
    words = re.findall(r"=\?utf-8\?\S+", email.message_from_bytes(raw)["To"])
    shown = str(make_header(decode_header(" ".join(words)))) if words else to.display_name
    assert (message.get("Subject", ""), shown, to.addr_spec) == (subject, name, "b@example.com")


@given(
    st.text("ab1._+-A", max_size=6) | st.sampled_from(["a" * 64, "a" * 65, "Info", "ann.lee"]),
    st.text("ab1.-", max_size=6) | st.sampled_from(["shop", "xn--bcher-kva", "a" * 64, ".".join(["a" * 61] * 3)]),
    st.sampled_from([".example", ".invalid", ".DE", ".1", ""]),
)
def test_an_address_goes_on_the_wire_as_the_validating_library_has_it(local, name, ending):
    address = f"{local}@{name}{ending}"
    try:
        expected = validate_email(address, check_deliverability=False).ascii_email
    except EmailNotValidError:
        expected = None
    assert wire_form(address) == expected


def test_the_body_stands_in_the_stores_layout_with_its_css_inlined(mail):
    make_store(
        "de", name="Werkzeug", logo_url="https://werkzeug.example/logo.png", colour="#aa0000", footer="Hof 1\nUlm"
    )
    body = "<style>p { color: #010203 }</style><p><a href='https://werkzeug.example/a'>Sheet</a></p>"
    message = sent(mail, placed(store="de"), body=body)
    assert 'src="https://werkzeug.example/logo.png"' in message.html
    assert ("<style" not in message.html, "color: #010203" in message.html, "color: #aa0000" in message.html) == (
        True,
    ) * 3
    assert message.text == "Sheet (https://werkzeug.example/a)\n\nWerkzeug\nHof 1\nUlm\n"


def test_no_address_in_a_template_or_a_logo_is_contacted(mail, tmp_path):
    (tmp_path / "local.css").write_text("p { color: #040506 }")
    with socket.create_server(("127.0.0.1", 0)) as bystander:
        url = f"http://127.0.0.1:{bystander.getsockname()[1]}/a"
        make_store("de", logo_url=url)
        links = "".join(f'<link rel="stylesheet" href="{each}">' for each in (url, tmp_path / "local.css"))
        assert "#040506" not in sent(mail, placed(store="de"), body=f'{links}<p><img src="{url}"></p>').html
        assert select.select([bystander], [], [], 0)[0] == []


@pytest.mark.parametrize(
    ("view", "chosen"),
    [
        ({"store": "at", "locale": "de_CH"}, "store"),
        ({"locale": "de-ch"}, "locale"),
        ({"locale": "de_LU"}, "language"),
        ({"locale": "fr_FR"}, "base"),
        ({"locale": "no such thing"}, "base"),
    ],
)
def test_a_variant_is_chosen_by_store_then_locale_then_language(mail, view, chosen):
    variants = [{"locale": "de", "body": "language"}, {"locale": "de_CH", "body": "locale"}]
    variants.append({"store_id": make_store("at").id, "body": "store"})
    assert sent(mail, placed(**view), body="base", variants=variants).text.startswith(chosen)


def test_a_template_sees_the_order_in_the_stores_locale_currency_and_time_zone(mail):
    make_store("de", name="Werkzeug", locale="de_DE", currency="EUR", timezone="Europe/Berlin")
    lines = [line(qty=3, attributes={"batch": "B7"}), line("NAIL", "2")]
    order = placed(store="de", placed_at="2026-12-01T23:30:00Z", attributes={"po": "P1"}, lines=lines)
    shipment = shipped("1001", lines=[{"line_id": "1", "qty": 2}], tracking=[{"number": "T1"}])
    body = """{{ order.placed_at | datetime }}|{{ order.lines.size }}|{{ order.attributes.po }}|{{ customer.name }}|
        {%- for item in items %}{{ item.qty }} {{ item.price | money }} {{ item.attributes.batch }}{% endfor %}|
        {{- shipment.tracking.first.number }}|{{ store.name }}|{{ rule.name }}"""
    message = sent(mail, order, shipment, body=body, rule={"trigger": "shipment.created"})
    assert message.text.startswith("02.12.2026, 00:30:00|2|P1|Ann Lee|2 19,90\xa0€ B7|T1|Werkzeug|solvents")


def test_an_invoices_email_knows_the_invoice(mail):
    invoice = event("invoice.created", "1001", invoice={"id": 7, "number": "R-7"})
    message = sent(mail, placed(), invoice, subject="{{ invoice.number }}", rule={"trigger": "invoice.created"})
    assert message.subject == "R-7"


def test_the_text_part_keeps_paragraphs_lists_and_tables_readable():
    html = "<h1>Title</h1><p>One\n  line<br>Two</p><ul><li>a</li><li>b</li></ul>"
    html += "<table><tr><td>1</td><td>2</td></tr></table>"
    assert html_to_text(html) == "Title\n\nOne line\nTwo\n\n- a\n- b\n\n1 2\n"


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ({"subject": "{{ order.attributes.none }} "}, reasons.EMPTY_SUBJECT),
        ({"body": "{% if false %}Hello{% endif %}"}, reasons.EMPTY_BODY),
        ({"body": "<title>T</title><p>&nbsp;</p><p style='display:none'>x</p><!-- y"}, reasons.EMPTY_BODY),
    ],
)
def test_an_email_that_renders_empty_fails_at_once(mail, template, reason):
    make_rule(template=make_template(**template))
    report(placed())
    send()
    assert (emails()[0].status, emails()[0].error, mail.received) == ("failed", reason, [])


def test_a_pasted_document_gives_what_a_reader_sees_and_its_styles_stay_off_the_layout(mail):
    body = """<!DOCTYPE html><html><head><title>Draft</title><style>.pre, table { display: none }
        a:hover { color: red } @media (max-width: 9px) { p { margin: 0 } }</style></head><body style="color: #010203">
        <div class="pre">Teaser</div><div style="max-height:0;overflow:hidden">More</div><p>Hello</p></body></html>"""
    message = sent(mail, body=body)
    assert message.text.startswith("Hello\n\n")
    assert ("Draft" in message.html, message.html.count("<body")) == (False, 1)
    for kept in ("a:hover { color: red !important }", "@media (max-width: 9px)", "#010203"):
        assert kept in message.html


@pytest.mark.parametrize(
    "end",
    [
        *("<!--", "<style>", "<textarea>", "<PlainText>", "<script><!--<script>", "<title>", "<xmp>", "<select>"),
        *("<div hidden>", "<a href='", "</div></td></tr></table></body></html>", "<template>", "<iframe>"),
    ],
)
def test_nothing_in_a_body_swallows_the_layout(mail, end):
    message = sent(mail, body=f"<p>Hello</p>{end}", rule={"optional": True})
    assert LexborHTMLParser(message.html).css_first("table table td > p > a[href*=unsubscribe]")
    assert "Unsubscribe from emails like this (http" in message.text


def test_the_text_part_numbers_ordered_lists():
    html = "<ol start=3><li>a<ul><li>b</ul><li>c<li value=9>d</ol>"
    assert html_to_text(html).split() == ["3.", "a", "-", "b", "4.", "c", "9.", "d"]


def test_a_store_that_writes_from_the_right_gets_a_mirrored_layout(mail):
    make_store("il", locale="he_IL")
    html = sent(mail, placed(store="il"), body="<ul><li>שלום</li></ul>").html
    assert all(each in html for each in ('dir="rtl"', "text-align:right", "padding-right"))


def test_attachments_are_named_so_that_they_open_and_differ(mail):
    names = ["sds.pdf", "SDS.pdf", "sds", "sds (2).pdf"]
    assert attachment_names(names) == ["sds.pdf", "SDS (2).pdf", "sds (3).pdf", "sds (2) (2).pdf"]
    message = sent(mail, rule={"pdfs": {"sds_4711": PDF, "Ж" * 120: PDF + b"\n"}})
    assert list(message.attachments) == ["sds_4711.pdf", "Ж" * 120 + ".pdf"]


def test_a_reply_to_address_that_cannot_be_encoded_is_left_out_with_a_note(mail):
    set_settings(reply_to="büro@example.com")
    message = sent(mail)
    assert (message.raw.isascii(), message.message["Reply-To"]) == (True, None)
    assert emails()[0].note == reasons.REPLY_TO_LEFT_OUT


def test_a_blind_copy_of_optional_mail_cannot_unsubscribe_the_buyer(mail):
    make_rule(optional=True, copy_to=["files@example.com"], copy_method="bcc")
    report(placed())
    send()
    buyers, copy = mail.received
    assert b"files@example.com" not in buyers.raw
    assert ("/unsubscribe/test?" in buyers.text, "/unsubscribe/test?" in copy.text) == (False, True)


@pytest.mark.parametrize(
    ("address", "written"), [('"jo ann"@example.com', '"jo ann"@example.com'), ('"jo"@example.com', "jo@example.com")]
)
def test_an_address_with_quotes_gets_its_email(mail, address, written):
    message = sent(mail, placed(customer={"email": address, "first_name": "Jo"}))
    assert [each.addr_spec for each in message.message["To"].addresses] == [written]
    assert address_key(address) == address_key(written)
