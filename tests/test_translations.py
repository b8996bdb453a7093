import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.frontend import parse_mapping_cfg
from babel.messages.pofile import read_po
from flask_babel import force_locale

from pm.content.definition import save_draft
from pm.content.starters import starters
from tests.support.admin import errors_of, rows_of
from tests.support.builders import change_emails, make_rule, placed, report, send

pytestmark = pytest.mark.one_database

ROOT = Path(__file__).parents[1]
PLACEHOLDER = r"%\(\w+\)\w"
LIQUID_VARIABLE = r"\{\{ [\w.]+|\}\}"
HTML_TAG = r"</?\w+>"


@pytest.fixture(scope="module", params=sorted(ROOT.glob("translations/*/LC_MESSAGES/*.po")), ids=lambda p: p.parts[-3])
def catalogue(request):
    with request.param.open("rb") as file:
        return read_po(file)


@pytest.fixture(scope="module")
def messages_in_source():
    with (ROOT / "translations" / "babel.cfg").open() as file:
        methods, options = parse_mapping_cfg(file)
    keywords = DEFAULT_KEYWORDS | dict.fromkeys(["lazy_gettext", "_l", "translatable"]) | {"coded": (2,)}
    return {message for _, _, message, _, _ in extract_from_dir(ROOT, methods, options, keywords)}


@pytest.fixture
def german(sign_in):
    return sign_in("admin", locale="de", timezone="Europe/Berlin")


def forms_of(message):
    """The English and the translation, of the singular and of any plural."""
    return zip(message.id, message.string, strict=True) if message.pluralizable else [(message.id, message.string)]


def parts_of(text):
    return sorted(re.findall(f"{PLACEHOLDER}|{LIQUID_VARIABLE}|{HTML_TAG}|%", text))


def test_every_message_in_the_source_is_translated(catalogue, messages_in_source):
    translated = {each.id for each in catalogue if not each.fuzzy and all(text for _, text in forms_of(each))}
    assert messages_in_source - translated == set(), "Run `make translations`, and translate these."
    assert not catalogue.fuzzy, "A fuzzy catalogue is not compiled."


def test_a_catalogue_holds_no_message_that_has_left_the_source(catalogue, messages_in_source):
    held = {message.id for message in catalogue if message.id} | set(catalogue.obsolete)
    assert held - messages_in_source == set(), "Run `make translations`."


def test_a_translation_keeps_its_placeholders_liquid_variables_and_tags(catalogue):
    forms = (form for message in catalogue if message.id for form in forms_of(message))
    assert [text for english, text in forms if text and parts_of(text) != parts_of(english)] == []


def test_a_german_user_sees_german_pages(german):
    headings = {
        "/rules": "Regeln",
        "/orders": "Bestellungen",
        "/sources": "Quellen",
        "/nowhere": "Seite nicht gefunden",
    }
    for path, heading in headings.items():
        page = german.get(path).html
        assert (page.css_first("html").attrs["lang"], page.css_first("h1").text(strip=True)) == ("de", heading)


def test_a_german_user_is_told_in_german_what_to_correct(german):
    assert errors_of(german.submit("/stores/new", name=""))["name"] == "Geben Sie einen Namen ein."


def test_the_log_shows_a_german_user_its_stored_reasons_and_dates_in_german_and_in_their_time_zone(german, mail):
    make_rule()
    report(placed(email="no address"))
    send()
    change_emails(created_at=datetime(2020, 10, 5, 22, 30, tzinfo=UTC))

    (row,) = rows_of(german.get("/log"))
    assert "Fehlgeschlagen" in " ".join(row)
    assert "Die E-Mail-Adresse ist ungültig" in " ".join(row)
    assert "06.10.2020, 00:30" in " ".join(row)


@pytest.mark.parametrize(
    ("locale", "footer"), [("de_AT", "E-Mails wie diese abbestellen"), ("en_GB", "Unsubscribe from emails like this")]
)
def test_the_footer_of_an_email_is_in_the_buyers_language(mail, locale, footer):
    make_rule(optional=True)
    report(placed(locale=locale))
    send()
    assert footer in mail.only.html
    assert footer in mail.only.text


@pytest.mark.parametrize(("first_name", "greeting"), [("Jörg", "Hallo Jörg,"), ("", "Hallo,")])
def test_the_german_starters_greet_a_buyer_with_or_without_a_name(mail, first_name, greeting):
    with force_locale("de"):
        for code, starter in starters().items():
            make_rule(code, template=save_draft(None, starter.draft()))
    report(placed(locale="de_DE", customer={"email": "joerg@example.com", "first_name": first_name}))
    send()
    assert [greeting in received.text.splitlines() for received in mail.received] == [True] * len(starters())
