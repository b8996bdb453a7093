import pytest
import time_machine

from pm.accounts import audit
from pm.content.models import Template
from pm.extensions.audited import UNAUDITED, Audited
from pm.extensions.database import Model, db
from pm.rules.models import ONCE, Rule
from pm.stores.models import Source
from pm.web.admin.audit.wording import FIELDS, Detail
from tests.support.admin import make_user, rows_of
from tests.support.builders import make_rule, make_source


def newest(client, query=""):
    return rows_of(client.get(f"/audit?{query}"))[0][1:]


def test_a_change_shows_who_made_it_and_the_old_and_new_names(admin):
    user = make_user("support", email="ann@example.com")
    admin.submit(f"/users/{user.id}", email=user.email, role="editor", password="a new password")
    rows = [row[1:] for row in rows_of(admin.get("/audit?action=changed"))]
    assert {tuple(row[:3]) for row in rows} == {(admin.user.email, "changed", "User ann@example.com")}
    assert [row[3] for row in rows] == ["Password: •••", "Role: support → editor Active: Yes → No"]


def test_a_changed_setting_names_its_store(admin):
    for attempts in ("4", "5"):
        admin.submit("/settings?store=default", max_attempts=attempts)
    assert newest(admin)[2:] == ["Setting max_attempts", "Value: 4 → 5 Store: default"]


@pytest.mark.one_database
def test_an_entry_shows_the_changed_lines_of_a_long_text_as_text(admin):
    body = "\n".join(f"<p>{number}</p>" for number in range(30))
    db.session.add(template := Template(code="care", name="Care", subject="Hello", body=body))
    db.session.flush()
    template.body = body.replace("<p>7</p>", "<script>7</script>")
    entry = admin.get(admin.get("/audit").html.css_first("tbody a").attrs["href"])
    assert [node.text() for node in entry.html.css("del, ins")] == ["<p>7</p>", "<script>7</script>"]
    assert "<p>20</p>" not in entry.words


@pytest.mark.one_database
def test_repeats_hours_and_mapped_stores_are_put_in_words(admin):
    rule = db.session.get(Rule, make_rule().id)
    rule.repeat_days, rule.hours = ONCE, {"days": ["mon", "sun"], "from": "09:00", "to": "17:00"}
    db.session.commit()
    assert newest(admin)[3] == (
        "Sending hours: – → 09:00–17:00, Mon Sun How often one buyer gets it: For every order → Only once"
    )
    db.session.get(Rule, rule.id).repeat_days = 30
    db.session.commit()
    assert newest(admin)[3].endswith("Only once → Once in 30 days")
    source = db.session.get(Source, make_source().id)
    source.store_map = {"name": source.store_id}
    db.session.commit()
    assert newest(admin)[3].startswith("Stores: – → name: default")


def test_every_audited_column_has_a_label():
    columns = [each for mapper in Model.registry.mappers if issubclass(mapper.class_, Audited) for each in mapper.c]
    assert {each.name for each in columns if not each.primary_key and each.info != UNAUDITED} <= FIELDS.keys()


def test_a_very_long_list_shows_what_left_and_what_came():
    patterns = "\n".join(f"SKU-{number}" for number in range(50_000))
    detail = Detail("SKU patterns", f"OLD\n{patterns}", f"{patterns}\nNEW")
    assert list(detail.lines()) == [("-", "OLD"), ("+", "NEW")]


def test_filters_take_days_in_the_users_zone_and_text_as_typed(sign_in):
    admin = sign_in(timezone="Europe/Berlin")
    with time_machine.travel("2020-03-01T23:30:00Z"):
        audit.record("exported", "emails", "100%", count=3, statuses=["sent", "failed"])
    wanted = ["system", "exported", "Email 100%", "Count: 3 Statuses: sent, failed"]
    for query in ("since=2020-03-02&until=2020-03-02", "q=%25", "kind=emails&actor=system", "action=exported"):
        assert [row[1:] for row in rows_of(admin.get(f"/audit?{query}"))] == [wanted]
    assert "Nothing matches" in admin.get("/audit?until=2020-03-01").words
    assert "Enter a day" in admin.get("/audit?until=9999-12-31&q=%00&actor=%00").words
