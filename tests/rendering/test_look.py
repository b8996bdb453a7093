import random

import pytest
from flask_babel import force_locale

from pm.content.definition import save_draft
from pm.content.starters import starters
from pm.rendering.emails import GMAIL_CLIPS_AT
from pm.rendering.footer import footer_of
from pm.rendering.look import DARK_CARD, MIN_CONTRAST, WHITE, contrast, look_of
from pm.stores.models import Store
from tests.support.builders import line, make_rule, make_store, make_template, placed, report, send

pytestmark = pytest.mark.one_database


def test_text_can_be_read_whatever_colours_are_chosen():
    assert round(contrast("#777", WHITE), 2) == 4.48
    chance = random.Random(19)
    for colour in (f"#{chance.randrange(1 << 24):06x}" for _ in range(200)):
        look = look_of(Store(colour=colour, background=colour, header_colour=colour), "en")
        pairs = [(each, colour) for each in (look.on_colour, look.on_background, look.on_header)]
        pairs += [(look.link, WHITE), (look.dark_link, DARK_CARD)]
        assert min(contrast(*pair) for pair in pairs) >= MIN_CONTRAST


@pytest.mark.parametrize(
    ("typed", "html"),
    [
        ("[Help](https://a.example/?a&b)", '<a href="https://a.example/?a&amp;b">Help</a>'),
        ("<A class='x' HREF='https://a.example'>Help</A>", '<a href="https://a.example">Help</a>'),
        ("<hi@a.example>", '<a href="mailto:hi@a.example">hi@a.example</a>'),
        ("1. Etage\n# 5 & **Co**", "1. Etage<br>\n# 5 &amp; <strong>Co</strong>"),
        ("<script>{{ a }}</script>", "&lt;script&gt;{{ a }}&lt;/script&gt;"),
        ("[a](javascript:b) [c](/d)", "[a](javascript:b) [c](/d)"),
    ],
)
def test_a_footer_has_links_and_emphasis_and_all_else_stays_text(typed, html):
    assert footer_of(Store(locale="de", footer=typed), "de") == html


@pytest.mark.parametrize(("locale", "text"), [("fr_BE", "fr"), ("de_AT", "at"), ("de_DE", "main"), ("it", "main")])
def test_a_buyer_gets_the_footer_of_their_language(mail, locale, text):
    make_store(
        locale="de_DE",
        footer="[main](https://a.example)",
        footers={"fr_FR": "[fr](https://a.example)", "de_AT": "[at](https://a.example)"},
    )
    make_rule()
    report(placed(store="de", locale=locale))
    send()
    assert mail.only.text.endswith(f"Store de\n{text} (https://a.example)\n")


def test_a_marketplaces_buyer_gets_the_footer_without_its_links(mail):
    make_store(footer="[Imprint](https://a.example)")
    make_rule()
    report(placed(store="de", email="x@marketplace.amazon.de"))
    send()
    assert ("Imprint" in mail.only.html, "a.example" in mail.only.html) == (True, False)


@pytest.mark.parametrize(
    ("body", "goes_dark"),
    [("<p>A</p>", True), ('<p style="color:#333">A</p>', False), ("<table bgcolor=white><td>A</table>", False)],
)
def test_an_email_with_colours_of_its_own_stays_light(mail, body, goes_dark):
    make_rule(template=make_template(body))
    report(placed())
    send()
    assert ("prefers-color-scheme" in mail.only.html) == goes_dark


@pytest.mark.parametrize("admins_language", ["en", "de"])
def test_each_starter_speaks_both_languages_and_is_not_clipped_with_150_products(mail, admins_language):
    with force_locale(admins_language):
        for key, starter in starters().items():
            make_rule(key, template=save_draft(None, starter.draft()))
    lines = [line(f"SOLV-{n}", str(n), image_url=f"https://a.example/{'x' * 100}.jpg") for n in range(150)]
    report(placed("1", locale="en_GB", lines=lines), placed("2", locale="de_AT", email="b@example.com"))
    send()
    greetings = [[each for each in message.text.splitlines() if each.endswith(" Ann,")] for message in mail.received]
    assert sorted(greetings) == [["Hallo Ann,"]] * 5 + [["Hello Ann,"]] * 5
    for message in mail.received:
        assert len(message.html.encode()) < GMAIL_CLIPS_AT
        assert "prefers-color-scheme" in message.html
    steps = [[each[:3] for each in message.text.splitlines() if each[1:3] == ". "] for message in mail.received]
    assert sorted(steps) == [[]] * 2 + [["1. ", "2. ", "3. "]] * 8


def test_the_stores_colour_frames_a_plain_template(mail):
    make_store(colour="#1f5c4a")
    make_rule()
    report(placed(store="de"))
    send()
    assert "border-top:5px solid #1f5c4a" in mail.only.html
