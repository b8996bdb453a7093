from io import BytesIO

from pm.extensions.database import db
from pm.pictures.library import pictures_by_code
from pm.rendering.context import RenderContext
from pm.rendering.success_page import render_block
from pm.stores.lookup import find_store
from pm.stores.models import Store
from tests.support.admin import errors_of
from tests.support.builders import (
    PDF,
    make_block,
    make_rule,
    make_source,
    make_store,
    make_template,
    placed,
    report,
    send,
    the_email,
)
from tests.support.commands import pm
from tests.support.pictures import image_file, make_picture

SHOWS_KETTLE = '<p>Look</p><img src="cid:kettle" alt="A kettle">'


def test_an_email_carries_the_logo_and_the_pictures_that_it_shows_beside_its_pdf(mail):
    kettle, logo = make_picture(), make_picture("logo", colour="blue")
    make_picture("hidden", colour="green")
    db.session.get(Store, find_store("default").id).logo = "logo"
    make_source()
    template = make_template(SHOWS_KETTLE + '{% if false %}<img src="cid:hidden">{% endif %}')
    make_rule(template=template, pdfs={"sheet.pdf": PDF})
    report(placed())
    send()
    (related,) = (part for part in mail.only.message.walk() if part.get_content_type() == "multipart/related")
    carried = {part["Content-ID"].strip("<>"): part.get_content() for part in related.iter_attachments()}
    assert list(carried.values()) == [kettle.content, logo.content]
    assert all(f'src="cid:{content_id}"' in mail.only.html for content_id in carried)
    assert list(mail.only.attachments) == ["sheet.pdf"]


def test_a_block_shows_a_picture_from_an_address_that_needs_no_sign_in(client):
    picture = make_picture()
    make_source()
    make_rule()
    report(placed())
    html = render_block(make_block(SHOWS_KETTLE), RenderContext(the_email().order, find_store("default"), "", []))
    assert f'/picture/{picture.sha256}"' in html
    assert client.get(f"/picture/{picture.sha256}").data == picture.content
    assert client.get("/picture/kettle").status_code == 404


def test_the_same_file_is_stored_once_and_another_of_its_name_gets_its_own_code(admin):
    for colour in ("red", "red", "blue"):
        admin.submit("/pictures", file=(BytesIO(image_file(colour=colour)), "My Kettle.PNG"))
    assert list(pictures_by_code()) == ["my-kettle", "my-kettle-2"]
    assert "no picture" in errors_of(admin.submit("/pictures", file=(BytesIO(PDF), "kettle.png")))["file"]


def test_an_uploaded_logo_outlasts_an_error_in_another_field(admin):
    path, fields = f"/stores/{make_store().id}", {"locale": "de", "currency": "EUR", "timezone": "UTC"}
    page = admin.submit(path, name="", logo_upload=(BytesIO(image_file()), "logo.png"), **fields)
    assert page.html.css_first("#logo [selected]").attrs["value"] == "logo"
    admin.submit(path, name="Laden", logo="logo", **fields)
    assert find_store("de").logo == "logo"


def test_only_a_picture_that_nothing_uses_can_be_deleted(admin):
    path, template = f"/pictures/{make_picture().id}/delete", make_template(SHOWS_KETTLE, name="Welcome")
    assert "while these use it: Welcome" in admin.submit(path, confirmed="yes").words
    db.session.delete(template)
    db.session.commit()
    admin.submit(path, **{each.attrs["name"]: each.attrs["value"] for each in admin.get(path).html.css("main input")})
    assert not pictures_by_code()


def test_pictures_go_through_the_set_up_file_unchanged(app, tmp_path):
    (tmp_path / "photo.jpg").write_bytes(image_file("JPEG", (2400, 600)))
    (file := tmp_path / "in.toml").write_text('[[stores]]\ncode = "default"\nlogo = "mark"\n')
    assert "There is no picture mark" in pm("import", file, status=1).output
    file.write_text(file.read_text() + '[[pictures]]\ncode = "mark"\npath = "photo.jpg"\n')
    pm("import", file)
    before = pictures_by_code()["mark"]
    pm("export", tmp_path / "out")
    pm("import", tmp_path / "out" / "setup.toml")
    assert (before.width, find_store("default").logo) == (1200, "mark")
    assert pictures_by_code()["mark"].upload_sha256 == before.upload_sha256
