import pytest

from pm.extensions.language import for_locale
from tests.support.builders import make_document, make_rule, make_store, make_template, placed, report, send
from tests.support.mailings import pdf


@pytest.mark.parametrize(
    ("offered", "locale", "store_locale", "document", "text"),
    [
        ("de_AT de de_DE", "de_AT", "de_DE", "de_AT", "de_AT"),
        ("de de_DE", "de_AT", "de_DE", "de", "de"),
        ("de_CH de_DE", "de", "de_CH", "de_CH", "de_CH"),
        ("de_CH de_DE", "de_AT", "de_DE", "de_DE", "de_DE"),
        ("de_CH de_DE", "de_AT", "en_US", "", "de_DE"),
        ("de_CH", "de_AT", "de_DE", "", "de_CH"),
        ("fr_CH fr_FR", "fr", "de_CH", "fr_CH", "fr_CH"),
        ("de_DE", "fr_FR", "de_DE", "", ""),
        ("no", "nb_NO", "en_US", "no", "no"),
        ("nb", "no", "en_US", "nb", "nb"),
        ("nb_NO", "no", "nb_NO", "nb_NO", "nb_NO"),
        ("zh zh_Hant", "zh_Hant_TW", "en_US", "zh_Hant", "zh_Hant"),
        ("zh zh_Hant", "zh_Hans_CN", "en_US", "zh", "zh"),
        ("zh", "zh_Hant_TW", "en_US", "zh", "zh"),
        ("zh_Hans_HK zh_Hant", "zh_Hant_HK", "en_US", "zh_Hant", "zh_Hant"),
        ("zh_Hans", "zh_Hant_TW", "en_US", "", ""),
        ("zh_Hans zh_Hant", "zh", "en_US", "zh_Hans", "zh_Hans"),
        ("sr sr_Latn", "sr_Latn_RS", "en_US", "sr_Latn", "sr_Latn"),
    ],
)
def test_the_nearest_language_comes_before_the_base(offered, locale, store_locale, document, text):
    choices = {key: key for key in ["", *offered.split()]}
    assert for_locale(choices, locale, store_locale, any_region=False) == document
    assert for_locale(choices, locale, store_locale, any_region=True) == text


@pytest.mark.one_database
@pytest.mark.parametrize("locale", ["de", "de-AT"])
def test_a_german_order_gets_the_german_stores_sheet_and_text(mail, locale):
    make_store(locale="de_DE")
    make_document(files={"de_DE": pdf("Germany"), "de_CH": pdf("Switzerland")})
    template = make_template(variants=[{"locale": "de_DE", "subject": "Datenblatt", "body": "<p>Guten Tag</p>"}])
    make_rule(template=template, document_kinds=["safety"])
    report(placed(store="de", locale=locale))
    send()
    assert (mail.only.subject, mail.only.attachments) == ("Datenblatt", {"sheet_de_DE.pdf": pdf("Germany")})
