from hashlib import sha256
from io import BytesIO

from tests.support.admin import words_of
from tests.support.builders import PDF, make_block, make_rule, make_source, make_store, make_template


def options(page):
    return {words_of(each) for each in page.html.css("option, .form-check-label, .dropdown-item")}


def test_two_stores_of_one_name_show_their_codes_in_every_choice(admin):
    make_store("de", name="Acme")
    make_store("at", name="ACME")
    make_store("fr", name="Acme France")
    for path in ("/log", "/orders", "/rules/new", "/sources/new", "/settings"):
        assert {"Acme (de)", "ACME (at)", "Acme France"} <= options(admin.get(path)), path


def test_templates_blocks_and_sources_of_one_name_show_their_codes(admin):
    for code in ("a", "b"):
        make_template(code=code, name="Sheet")
        make_block(code=code, name="Offer")
        make_source(code, name="Shop")
    assert {"Sheet (a)", "Sheet (b)", "Offer (a)", "Offer (b)"} <= options(admin.get("/rules/new"))
    assert {"Shop (a)", "Shop (b)"} <= options(admin.get("/past-orders"))


def test_the_list_of_rules_tells_templates_of_one_name_apart(admin):
    make_template(code="a", name="Sheet")
    make_rule(template=make_template(code="b", name="Sheet"))
    assert "Sheet (b)" in admin.get("/rules").words


def test_the_language_uk_is_said_to_be_ukrainian(admin):
    saved = admin.submit("/stores/new", name="Britain", code="gb", locale="UK", currency="GBP", timezone="UTC")
    assert "Ukrainian (uk)" in saved.words
    template = make_template(variants=[{"locale": "uk", "body": "Hello"}])
    for path in ("/templates", f"/templates/{template.id}"):
        assert "Ukrainian (uk)" in admin.get(path).words


def test_two_pdfs_of_one_name_show_their_checksums(admin):
    files = [PDF, PDF + b"\n"]
    uploads = [(BytesIO(content), "sheet.pdf") for content in files]
    page = admin.submit("/documents/upload", files=uploads, kind="safety")
    assert all(sha256(content).hexdigest()[:8] in page.words for content in files)
