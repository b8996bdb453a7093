from io import BytesIO

import pytest
from sqlalchemy import func, select, update

from pm.documents import uploads
from pm.documents.library import current_library
from pm.documents.models import Pdf, Upload
from pm.extensions.database import db
from pm.retention.pruning import prune
from tests.support.admin import errors_of, queries_for, rows_of
from tests.support.builders import ago, make_document, make_store, placed, report
from tests.support.mailings import pdf

PREVIEW = "/documents/upload/preview?kind=safety"


def upload(client, *names, **contents):
    files = [(BytesIO(pdf(name)), name) for name in names] + [(BytesIO(data), name) for name, data in contents.items()]
    return client.submit("/documents/upload", kind="safety", files=files)


def save(client, preview):
    return client.submit(PREVIEW, shown=preview.html.css_first("[name=shown]").attrs["value"])


def library():
    db.session.commit()
    return {
        document.skus: {locale: file.number for locale, file in document.current_files().items()}
        for document in current_library().documents.values()
    }


def results(preview):
    return {row[0]: row[3] for row in rows_of(preview)}


def test_the_preview_shows_how_each_name_was_read_and_nothing_is_saved_before(admin):
    make_store(locale="de_DE")
    report(placed("1", "PLUG_DE"))
    preview = upload(admin, "solv_5_DE.PDF", "SOLV_5_en-GB.pdf", "PLUG_DE.pdf", "A,B.pdf", **{"notes.txt": b"text"})
    assert rows_of(preview)[0][3] == "Left out notes.txt is not a PDF. Save or export it as a PDF first."
    assert {tuple(row[1:4]) for row in rows_of(preview)[1:]} == {
        ("solv_5", "German", "New document"),
        ("SOLV_5", "English (United Kingdom)", "New document"),
        ("PLUG_DE", "Any language", "New document"),
        ("A,B", "Any language", "New document"),
    }
    assert library() == {}

    assert "4 files are saved" in save(admin, preview).words
    save(admin, preview)
    saved = {skus.upper(): files for skus, files in library().items()}
    assert saved == {"SOLV_5": {"de": 1, "en_GB": 1}, "PLUG_DE": {"": 1}, '"A,B"': {"": 1}}


def test_a_second_upload_adds_revisions_and_languages_and_passes_over_the_same_bytes(admin):
    save(admin, upload(admin, "A_en.pdf", "B_en.pdf"))
    preview = upload(admin, "A_en.pdf", "A_fr.pdf", **{"b_EN.pdf": pdf("changed")})
    assert results(preview) == {"A_en.pdf": "Unchanged A", "A_fr.pdf": "New language A", "b_EN.pdf": "New revision B"}
    assert list(results(admin.get(f"{PREVIEW}&effect=revision"))) == ["b_EN.pdf"]
    save(admin, preview)
    assert library() == {"A": {"en": 1, "fr": 1}, "B": {"en": 2}}


@pytest.mark.one_database
def test_the_preview_says_how_a_file_bears_on_documents_for_many_skus(admin):
    make_document("solvents", "SOLV-*", files={"en": pdf("old")})
    make_document("oils", "OIL-1, OIL-2")
    make_document("guide", "WAX", "manual")
    for code in ("one", "other"):
        make_document(code, "GLUE")
    assert results(upload(admin, "solvents_en.pdf", "SOLV-1.pdf", "OIL-1.pdf", "WAX.pdf", "GLUE.pdf")) == {
        "solvents_en.pdf": "New revision Solvents",
        "SOLV-1.pdf": "New document Solvents covers this SKU too, so buyers would get both.",
        "OIL-1.pdf": "New revision Oils This document is for other SKUs too, and their buyers would get this file.",
        "WAX.pdf": "New document",
        "GLUE.pdf": "Left out Several documents fit this file. Open the right document and upload the file there.",
    }


@pytest.mark.one_database
def test_the_preview_warns_of_a_regional_file_that_would_not_replace_its_languages(admin):
    make_document(skus="A", files={"de": pdf("old")})
    assert "The files for these languages are still sent: de." in results(upload(admin, "A_de-DE.pdf"))["A_de-DE.pdf"]


@pytest.mark.one_database
def test_rival_files_are_left_out_until_one_is_changed_or_removed(admin, sign_in):
    preview = upload(admin, "A_en.pdf", "a_EN.pdf", "A_en (1).pdf")
    assert all(result.startswith("Left out Another file") for result in results(preview).values())
    first, second, _ = (link.attrs["href"] for link in preview.html.css(".grid a.btn"))
    assert sign_in().get(first).status_code == 404
    assert errors_of(admin.submit(first, sku="", locale="xx")).keys() == {"sku", "locale"}
    admin.submit(first, sku="CL-56/6", locale="fr-fr")
    save(admin, admin.submit(second, remove=""))
    assert library() == {"a": {"en": 1}, "CL-56/6": {"fr_FR": 1}}


@pytest.mark.one_database
def test_only_what_the_preview_showed_is_saved(admin):
    preview = upload(admin, "A.pdf")
    assert len(rows_of(upload(admin, "A.pdf", "B.pdf"))) == 2
    assert "Nothing was saved" in save(admin, preview).words
    admin.submit("/documents/upload/discard")
    assert (library(), admin.get(PREVIEW).location) == ({}, "/documents/upload")


@pytest.mark.one_database
def test_skus_that_differ_only_in_signs_get_codes_of_their_own(admin):
    save(admin, upload(admin, "A+1.pdf", "A 1.pdf", "工具.pdf"))
    assert sorted(each.code for each in current_library().documents.values()) == [
        "safety",
        "safety-a-1",
        "safety-a-1-2",
    ]


@pytest.mark.one_database
def test_too_many_files_are_refused_and_the_previews_queries_do_not_grow(admin, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_FILES", 4)
    upload(admin, "A.pdf")
    queries = queries_for(admin, PREVIEW)
    upload(admin, "B.pdf", "C.pdf")
    assert "at most 10,000" in errors_of(upload(admin, "D.pdf", "E.pdf"))["files"]
    assert (queries_for(admin, PREVIEW), len(rows_of(admin.get(PREVIEW)))) == (queries, 3)


def test_files_that_were_never_saved_go_after_a_day(admin):
    upload(admin, "A.pdf")
    db.session.execute(update(Pdf).values(stored_at=ago(days=2)))
    assert list(prune())[-1]["pdfs"] == 0
    db.session.execute(update(Upload).values(uploaded_at=ago(days=2)))
    list(prune())
    assert [db.session.scalar(select(func.count()).select_from(model)) for model in (Pdf, Upload)] == [0, 0]


def test_files_that_are_posted_a_few_at_a_time_may_be_of_another_kind_than_the_last(admin):
    upload(admin, "A.pdf")
    hidden = admin.get("/documents/upload").html.css("main form [type=hidden]")
    fields = {each.attrs["name"]: each.attrs["value"] for each in hidden} | {"kind": "manual"}
    for name in ("B.pdf", "C.pdf"):
        admin.submit("/documents/upload", **fields, files=[(BytesIO(pdf(name)), name)])
    assert db.session.scalars(select(Upload.kind).order_by(Upload.id)).all() == ["safety", "manual", "manual"]
