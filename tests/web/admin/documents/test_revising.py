from io import BytesIO

import pytest

from pm.documents.library import current_library
from tests.support.admin import errors_of, rows_of
from tests.support.builders import make_document, make_rule, placed, report, send
from tests.support.mailings import pdf
from tests.support.questions import answer
from tests.web.admin.documents.test_bulk import library, results, save, upload


def put(admin, document, name, label, **fields):
    return admin.submit(f"/documents/{document.id}/files", file=(BytesIO(pdf(label)), name), **{"locale": ""} | fields)


def change_link(preview):
    return preview.html.css_first(".grid a.btn").attrs["href"]


def test_an_upload_keeps_its_kind_when_it_is_resumed(admin):
    admin.submit("/documents/upload", kind="manual", files=[(BytesIO(pdf("guide")), "A.pdf")])
    assert admin.get("/documents/upload").html.css_first("#kind").attrs["value"] == "manual"
    save(admin, upload(admin, "A.pdf"))
    assert sorted(each.kind for each in current_library().documents.values()) == ["manual", "safety"]


@pytest.mark.one_database
def test_a_documents_page_reads_the_language_from_the_name(admin):
    document = make_document(skus="OIL-1")
    assert "is saved for: German" in put(admin, document, "OIL-1_de.pdf", "German").words
    assert library() == {"OIL-1": {"": 1, "de": 1}}


@pytest.mark.one_database
def test_a_suppliers_name_becomes_the_next_revision_and_is_flagged(admin):
    make_document(skus="CH-0004", files={"de": pdf("old")})
    [result] = results(upload(admin, "SDB_Aceton_CH-0004_v5.0_DE.pdf")).values()
    assert result.startswith("New revision Sheet The name holds more than a SKU")


@pytest.mark.one_database
def test_many_names_in_one_new_language_are_not_flagged(admin):
    assert set(results(upload(admin, *(f"CH-{number:04}_FR.pdf" for number in range(10)))).values()) == {"New document"}


@pytest.mark.one_database
def test_a_revision_follows_the_language_that_its_name_was_filed_under(admin):
    document = make_document(skus="CH-0004")
    put(admin, document, "Datenblatt Aceton.pdf", "first", locale="de")
    preview = upload(admin, "Datenblatt Aceton (1).pdf")
    assert rows_of(preview)[0][2:4] == ["German", "New revision Sheet"]
    assert admin.get(change_link(preview)).html.css_first("#locale").attrs["value"] == "de"
    save(admin, admin.submit(change_link(preview), sku="Datenblatt Aceton", locale="de"))
    assert library() == {"CH-0004": {"": 1, "de": 2}}

    put(admin, document, "Datenblatt Aceton (1).pdf", "French", locale="fr")
    assert errors_of(put(admin, document, "Datenblatt Aceton.pdf", "third")).keys() == {"locale"}
    assert "Left out Several languages" in results(upload(admin, "Datenblatt Aceton.pdf"))["Datenblatt Aceton.pdf"]


@pytest.mark.one_database
def test_a_replaced_file_comes_back_only_if_the_admin_insists(admin):
    document = make_document(skus="A", files={"de": pdf("A_de.pdf")})
    put(admin, document, "new.pdf", "new", locale="de")
    preview = upload(admin, "A_de.pdf")
    assert results(preview) == {"A_de.pdf": "Left out Sheet This is revision 1, which was replaced or withdrawn."}
    save(admin, admin.submit(change_link(preview), sku="A", locale="de", insisted="y"))
    assert library() == {"A": {"de": 3}}

    question = put(admin, document, "new.pdf", "new")
    assert "This is revision 2, which was replaced" in question.words
    assert library() == {"A": {"de": 3}}
    answer(admin, question)
    assert library() == {"A": {"de": 4}}


@pytest.mark.one_database
def test_a_file_that_waited_while_a_newer_one_was_saved_is_left_out(admin):
    document = make_document(skus="A")
    preview = upload(admin, "A.pdf")
    put(admin, document, "newer.pdf", "newer")
    assert results(save(admin, preview))["A.pdf"].startswith("Left out Sheet Revision 2 was saved after")


def test_a_document_that_is_deleted_and_uploaded_again_numbers_on(admin):
    for number in (1, 2, 3):
        save(admin, upload(admin, **{"A.pdf": pdf(str(number))}))
        assert library() == {"A": {"": number}}
        admin.submit(f"/documents/{min(current_library().documents)}/delete", confirmed="yes")


@pytest.mark.one_database
def test_proof_keeps_the_title_that_the_document_had(admin, mail):
    document = make_document()
    make_rule(document_kinds=["safety"])
    report(placed())
    send()
    admin.submit(f"/documents/{document.id}", title="Renamed", kind="safety", skus="SOLV-*")
    assert rows_of(admin.get("/proof"))[0][3] == "Sheet sheet.pdf"
