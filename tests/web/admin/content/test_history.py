import pytest
from sqlalchemy import select

from pm.content.definition import draft_from
from pm.content.models import Template, TemplateVersion
from pm.extensions.database import db
from pm.setup.actions import delete_content, delete_store, import_file, submit_content
from pm.setup.exporting import export_setup
from pm.setup.pictures import delete_picture
from tests.support.builders import make_rule, make_store, placed, report, send, the_email
from tests.support.pictures import make_picture


def save(template=None, text="One", german="Eins", name="Care"):
    variants = [{"locale": "de", "texts": {"text": {"text": german}}}]
    entry = {"name": name, "subject": "S", "sections": [{"type": "text", "text": text}], "variants": variants}
    return submit_content(template, draft_from(Template, entry))


def numbers():
    db.session.commit()
    return db.session.scalars(select(TemplateVersion.number).order_by(TemplateVersion.number)).all()


def test_only_a_change_of_the_texts_makes_a_version(app, tmp_path):
    template = save(save(save()), name="Renamed")
    import_file(path := export_setup(tmp_path))
    assert numbers() == [1]
    path.write_text(path.read_text().replace("Eins", "Zwei"))
    import_file(path)
    assert (numbers(), template.version) == ([1, 2], 2)


@pytest.mark.one_database
def test_the_history_shows_only_what_changed(admin):
    template = save(save(), german="<b>Zwei</b>")
    changes = admin.get(f"/templates/{template.id}/history").html.css_first("#changes")
    assert [each.text() for each in changes.css("dt, del, ins")] == ["German (de) · Text", "Eins", "<b>Zwei</b>"]
    assert admin.get(f"/templates/{template.id}/history?version=3").status_code == 404


def test_going_back_makes_a_new_version_unless_someone_has_saved_meanwhile(admin):
    template = save(save(), "Two")
    path = f"/templates/{template.id}/history/1/restore"
    admin.submit(path, newest=2)
    assert (numbers(), template.sections[0]["text"], "One" in template.body) == ([1, 2, 3], "One", True)
    save(template, "Three")
    assert "Someone else has changed" in admin.submit(path, newest=3).words
    assert (numbers(), template.sections[0]["text"]) == ([1, 2, 3, 4], "Three")


@pytest.mark.one_database
def test_going_back_leaves_out_the_variant_of_a_deleted_store(admin):
    store, entry = make_store(), {"name": "A", "subject": "S", "body": "Old"}
    template = save(submit_content(None, draft_from(Template, entry | {"variants": [{"store": "de", "body": "Own"}]})))
    delete_store(store)
    assert "A deleted store" in admin.get(f"/templates/{template.id}/history?version=1").words
    admin.submit(f"/templates/{template.id}/history/1/restore", newest=2)
    assert (numbers(), template.body, template.sections, template.variants) == ([1, 2, 3], "Old", None, [])


@pytest.mark.one_database
def test_going_back_waits_for_a_deleted_picture_so_that_no_buyer_gets_a_broken_one(admin):
    picture, sections = make_picture("kettle"), [{"type": "picture", "picture": "kettle", "align": "center"}]
    template = save(submit_content(None, draft_from(Template, {"name": "A", "subject": "S", "sections": sections})))
    delete_picture(picture)
    path = f"/templates/{template.id}/history"
    assert "Alignment Centred" in admin.get(path).words
    assert ("under these names: kettle" in admin.submit(f"{path}/1/restore", newest=2).words, numbers()) == (
        True,
        [1, 2],
    )
    make_picture("kettle")
    admin.submit(f"{path}/1/restore", newest=2)
    assert numbers() == [1, 2, 3]


def test_the_log_names_and_shows_the_version_that_was_sent(admin, mail):
    make_rule(template=(template := save(save(), "Second text")))
    report(placed())
    send()
    save(template, "Third text")
    page = admin.get(path := f"/log/{the_email().id}")
    assert page.html.css_first(f"[href^='/templates/{template.id}/history?version=2']").text() == "Care, version 2"
    assert page.html.css_first(".mail-text").text().startswith("Second text")
    delete_content(template)
    assert ("Version 2 of a deleted template" in admin.get(path).words, numbers()) == (True, [])
