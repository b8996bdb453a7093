from io import BytesIO

import pytest
from sqlalchemy import select

from pm.content.models import Template
from pm.content.notices import Notice
from pm.extensions.database import db
from tests.support.admin import errors_of
from tests.support.builders import make_rule, make_source, placed, report, send
from tests.support.commands import pm
from tests.support.pictures import image_file

TEXT = {
    "locale": "en",
    "product": "Aqua 2 kettle",
    "brand": "Aqua",
    "identifiers": "L261 to L275",
    "sold": "Online, in March 2026",
    "hazard": "The handle can come off.",
    "action": "Unplug it.",
    "remedies": "A new kettle or a refund.",
    "contact": "0800 000 000",
}
PAGE = "/notice/default/kettle"


def write(admin, path="/notices/new", **fields):
    return admin.submit(path, **{"name": "Kettle"} | TEXT | fields)


def the_template():
    db.session.commit()
    return db.session.scalars(select(Template)).one()


def test_the_email_has_every_element_and_what_was_typed_stays_text(admin, mail):
    product = "Kettle <b>{{ customer.email }} {% if"
    write(admin, product=product, picture_upload=(BytesIO(image_file()), "kettle.png"))
    make_source()
    make_rule(template=the_template())
    report(placed())
    send()
    assert mail.only.subject == f"Product safety recall: {product}"
    typed = (TEXT | {"product": product, "locale": ""}).values()
    for words in (*typed, "Stop using this product immediately", "tell others", "1001"):
        assert words.lower() in " ".join(mail.only.text.lower().split())
    assert "image/png" in [part.get_content_type() for part in mail.only.message.walk()]


def test_the_form_names_each_missing_element(admin):
    errors = errors_of(admin.submit("/notices/new", name="Kettle", locale="en", hazard=" \n"))
    assert set(errors) == {"product", "brand", "identifiers", "hazard", "remedies", "contact"}


@pytest.mark.parametrize(
    ("hazard", "found"),
    [
        ("A Voluntary recall, since in rare\nsituations it burns.", ["voluntary", "rare situations"]),
        ("There have been no reported accidents.", ["no reported accidents"]),
        ("Ein vorsorglicher Rückruf: in seltenen Fällen brennt er.", ["vorsorglicher", "seltenen fällen"]),
        ("It can cause involuntary movements and injuries.", []),
    ],
)
def test_words_that_play_down_the_risk_are_warned_of(app, hazard, found):
    warnings = Notice.parse({"picture": "kettle", "texts": [TEXT | {"hazard": hazard}]}).warnings()
    assert [each.partition("”")[0][1:] for each in warnings] == found


def test_the_page_is_open_to_anyone_only_while_it_is_published(admin, client):
    assert "may play down the risk" in write(admin, action="As a precaution, unplug it.").words
    assert (client.get(PAGE).status_code, admin.get(PAGE).status_code) == (404, 200)
    write(admin, f"/notices/{the_template().id}", published="y")
    page = client.get(PAGE)
    assert TEXT["hazard"] in page.text
    assert not [each for each in ("noindex", "{{", "Your order") if each in page.text + str(page.headers)]
    write(admin, f"/notices/{the_template().id}")
    assert client.get(PAGE).status_code == 404


def test_each_language_has_one_text_and_the_first_serves_the_rest(admin, client):
    write(admin)
    path = f"/notices/{the_template().id}"
    assert "already has a text" in errors_of(write(admin, f"{path}?language=new"))["locale"]
    write(admin, f"{path}?language=new", locale="de", hazard="Der Griff bricht.", published="y")
    assert "Der Griff" in client.get(f"{PAGE}?language=de-AT").text
    assert "The handle" in client.get(f"{PAGE}?language=fr").text
    assert "The handle" in the_template().variant_for(1, "en_GB", "de_DE")["body"]
    assert "Der Griff" in the_template().variant_for(1, "de_CH", "en_US")["body"]


def test_a_notice_opens_in_its_own_form_and_its_rule_starts_switched_off(admin):
    write(admin)
    assert admin.get(f"/templates/{the_template().id}").location == f"/notices/{the_template().id}"
    assert "checked" not in admin.get(f"/rules/new?template={the_template().id}").html.css_first("#active").attrs


def test_a_notice_goes_through_the_set_up_file(admin, tmp_path):
    write(admin, published="y")
    before = the_template().notice, the_template().body
    pm("export", tmp_path)
    db.session.delete(the_template())
    file = tmp_path / "setup.toml"
    assert "Add a picture" in pm("import", file).output
    assert (the_template().notice, the_template().body) == before
    file.write_text(file.read_text().replace('name = "Kettle"', 'body = "Hello"'))
    assert "either a notice" in pm("import", file, status=1).output
