import pytest
from selectolax.lexbor import LexborHTMLParser

from pm.errors import UserError
from pm.setup.actions import import_file
from pm.setup.exporting import export_setup
from pm.stores.lookup import find_store
from tests.support.admin import errors_of
from tests.support.builders import make_store
from tests.support.forms import fields_of, live_preview, post_form

pytestmark = pytest.mark.one_database


def footer(place, locale, text):
    return {f"translations-{place}-locale": locale, f"translations-{place}-text": text}


def test_a_footer_for_a_language_is_added_and_removed(admin):
    path = f"/stores/{make_store().id}"
    page = post_form(admin, path, add_footer="yes", footer="Kept")
    assert (fields_of(page)["footer"], find_store("de").footer) == (["Kept"], None)
    post_form(admin, page, **footer(0, "FR-fr", "Merci"))
    assert (find_store("de").footer, find_store("de").footers) == ("Kept", {"fr_FR": "Merci"})
    post_form(admin, path, **footer(0, "fr_FR", " "))
    assert find_store("de").footers is None


@pytest.mark.parametrize("locale", ["", "FR", "nonsense"])
def test_a_footer_needs_a_language_of_its_own(admin, locale):
    page = post_form(admin, f"/stores/{make_store(footers={'fr': 'Merci'}).id}", **footer(1, locale, "Typed"))
    assert ("translations-1-locale" in errors_of(page), fields_of(page)["translations-1-text"]) == (True, ["Typed"])
    assert find_store("de").footers == {"fr": "Merci"}


def test_a_footer_that_someone_else_added_is_not_overwritten(admin):
    mine = admin.get(path := f"/stores/{make_store(footers={'fr': 'Merci'}).id}")
    post_form(admin, path, **footer(1, "it", "Grazie"))
    post_form(admin, post_form(admin, mine, name="Mine"))
    assert (find_store("de").name, find_store("de").footers) == ("Mine", {"fr": "Merci", "it": "Grazie"})


def test_the_preview_shows_what_is_typed_and_names_what_is_wrong(admin):
    path = f"/stores/{make_store(footer='Main').id}"
    shown = live_preview(admin, path, font="georgia", colour="red;", opened="0", **footer(0, "de", "Impressum"))
    mail = LexborHTMLParser(shown.css_first("mail-frame").attributes["data-html"])
    assert "Georgia" in mail.css_first(".pm-foot").attributes["style"]
    assert ("Impressum" in mail.text(), "Gut gepflegt" in mail.text(), "Main" in mail.text()) == (True, True, False)
    assert ("Enter a colour" in shown.text(), find_store("de").font) == (True, None)


def test_a_look_goes_through_the_setup_file(app, tmp_path):
    (path := tmp_path / "in.toml").write_text('[[stores]]\ncode = "de"\nfont = " Georgia"\nfooters.FR-be = "Merci"')
    import_file(path)
    import_file(export_setup(tmp_path))
    assert (find_store("de").font, find_store("de").footers) == ("georgia", {"fr_BE": "Merci"})
    path.write_text('[[stores]]\ncode = "de"\nfooters = { fr = "A", FR = "B" }')
    with pytest.raises(UserError, match="only one footer"):
        import_file(path)
