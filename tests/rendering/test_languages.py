"""The destination's languages, the fallback, and a rule's own sender."""

import pytest

from pm.extensions.database import db
from pm.outbox import reasons
from pm.rendering.previews import preview
from pm.rendering.samples import sample_for
from pm.reports.coverage import document_gaps
from pm.reports.sales import sold_skus
from pm.sending.missing_documents import resend_waiting
from pm.sending.send_test import send_rule_test
from tests.support.builders import (
    make_document,
    make_rule,
    make_template,
    placed,
    report,
    send,
    set_settings,
    the_email,
)
from tests.support.mailings import pdf, queued, revise


def sheet_in(*locales):
    return make_document(files={locale: pdf(locale) for locale in locales})


def sheet_rule(**values):
    return make_rule(**{"document_kinds": ["safety"], "document_language": "country"} | values)


@pytest.mark.parametrize(
    ("held", "order", "sent"),
    [
        (["de", "fr", "en"], {"country": "CH", "locale": "en"}, ["de", "fr"]),
        (["de", "en"], {"country": "US", "locale": "de"}, ["en"]),
        (["de", "de_AT", "de_CH"], {"country": "at"}, ["de_AT"]),
        (["zh_Hans", "zh_Hant"], {"country": "TW"}, ["zh_Hant"]),
        (["nb", "en"], {"country": "NO"}, ["nb"]),
        (["", "fr"], {"country": "BE"}, ["fr"]),
        (["", "en"], {"country": "PL"}, [""]),
        (["de", "fr"], {"locale": "fr"}, ["fr"]),
        (["de", "fr"], {"country": "XX", "locale": "fr"}, ["fr"]),
    ],
)
def test_documents_go_in_each_language_of_the_destination_that_they_have(mail, held, order, sent):
    sheet_in(*held)
    sheet_rule(fallback_locale="en")
    report(placed(**order))
    send()
    assert list(mail.only.attachments.values()) == [pdf(each) for each in sent]
    assert the_email().note is None


def test_the_destination_does_not_count_by_default(mail):
    sheet_in("de", "en")
    make_rule(document_kinds=["safety"])
    report(placed(country="DE", locale="en"))
    send()
    assert list(mail.only.attachments) == ["sheet_en.pdf"]


def test_a_sheet_in_none_of_the_destinations_languages_fails_until_one_is_added(mail):
    document = sheet_in("en")
    sheet_rule()
    report(placed(country="PL", locale="en"))
    send()
    assert the_email().error == reasons.DOCUMENT_MISSING.with_detail("SOLV-5 (safety, pl_PL)")
    assert resend_waiting() == 0
    revise(document, "pl", "pl")
    assert resend_waiting() == 1


@pytest.mark.parametrize("language", ["order", "country"])
def test_the_fallback_is_sent_for_a_missing_language_and_noted(mail, language):
    sheet_in("de", "en")
    sheet_rule(document_language=language, fallback_locale="en")
    report(placed(country="PL", locale="pl_PL"))
    send()
    assert list(mail.only.attachments) == ["sheet_en.pdf"]
    assert the_email().note == reasons.DOCUMENT_IN_FALLBACK.with_detail("sheet_en.pdf (pl_PL → en)")


def test_a_revision_reaches_the_holders_of_that_language(mail):
    document, rule = sheet_in("de", "fr"), sheet_rule()
    report(placed("1", country="CH"), placed("2", country="DE", email="bob@example.com"))
    send()
    mail.received.clear()
    revise(document, "fr", "fr 2")
    assert queued(rule, outdated=True).tally == {"mailed": 1, "not_outdated": 1}
    send()
    assert list(mail.only.attachments.values()) == [pdf("fr 2")]


@pytest.mark.parametrize(
    ("settings", "order", "text", "noted"),
    [
        ({}, {"country": "FR"}, "base", False),
        ({"language": "country"}, {"country": "FR"}, "fr", False),
        ({"language": "country"}, {"country": "BE"}, "fr", False),
        ({"language": "country"}, {"country": "CA"}, "base", False),
        ({"language": "country"}, {"country": "FR", "locale": "de"}, "de", False),
        ({"language": "country"}, {"country": "PL"}, "base", False),
        ({"language": "country", "fallback_locale": "de"}, {"country": "PL"}, "de", True),
        ({"fallback_locale": "de"}, {"locale": "pl"}, "de", True),
        ({"fallback_locale": "de"}, {"locale": "en_GB"}, "base", False),
        ({"fallback_locale": "it"}, {"locale": "pl"}, "base", False),
    ],
)
def test_the_text_is_in_the_same_language_in_the_email_and_its_preview(mail, settings, order, text, noted):
    template = make_template("base", variants=[{"locale": each, "body": each} for each in ("de", "fr")])
    rule = make_rule(template=template, **settings)
    report(placed(**order))
    send()
    sample = sample_for(rule)
    assert mail.only.text.split()[0] == text
    assert preview(rule, template, sample.order, sample.items).rendered.text.split()[0] == text
    assert the_email().note == (reasons.TEXT_IN_FALLBACK.with_detail("de") if noted else None)


def test_a_rules_own_sender_is_used_in_its_emails_and_its_tests(mail):
    set_settings(sender_name="Shop", reply_to="shop@example.com")
    template = make_template()
    rule = make_rule(template=template, sender_name="Safety team")
    report(placed())
    send()
    rule.sender_name, rule.reply_to = None, "recall@example.com"
    db.session.commit()
    send_rule_test(rule, template, sample_for(rule), "me@example.com", anonymous=False)
    assert [(each.message["From"].addresses[0].display_name, each.message["Reply-To"]) for each in mail.received] == [
        ("Safety team", "shop@example.com"),
        ("Shop", "recall@example.com"),
    ]


@pytest.mark.parametrize(("fallback", "fails"), [(None, True), ("en", False)])
def test_coverage_asks_for_the_destinations_language(app, fallback, fails):
    sheet_in("de", "en")
    rule = sheet_rule(fallback_locale=fallback)
    report(placed("1", country="PL", locale="en"), placed("2", country="CH", locale="it"))
    (gap,) = document_gaps(sold_skus(), "safety")
    assert (gap.locales, [each.id for each in gap.rules]) == ({"pl_PL"}, [rule.id] * fails)
