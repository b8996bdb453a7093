import json
import shutil
from io import BytesIO
from pathlib import Path

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.rules.ruleset import rule_named
from pm.setup.entries import merge_patch
from pm.stores.lookup import store_named
from pm.stores.mail_server import saved_server, secrets_of
from tests.support.builders import PDF, make_rule, make_source, placed, report, the_email
from tests.support.commands import pm

SECTIONS = ("stores", "templates", "blocks", "documents", "rules")
TEMPLATE = {"subject": "Hello", "body": "<p>Hello</p>"}
RULE = {"skus": ["SOLV-*"], "email": {"trigger": "order.placed", "template": "hello"}}


def audited():
    return db.session.execute(
        select(AuditEntry.actor, AuditEntry.action, AuditEntry.kind).order_by(AuditEntry.id)
    ).all()


def test_an_entry_is_made_changed_and_deleted_in_the_tokens_name(api):
    api("PUT", "templates/hello", TEMPLATE, 201)
    api("PUT", "rules/solvents", RULE, 201)
    rule = api("PATCH", "rules/solvents", {"name": "Solvents", "email": {"delay_minutes": 5}}).json
    assert (rule["name"], rule["skus"], rule["email"]["template"]) == ("Solvents", "SOLV-*", "hello")
    assert api("PATCH", "rules/solvents", {"email": {"delay_minutes": None}}).json["email"]["delay_minutes"] == 0
    api("DELETE", "rules/solvents", status=204)
    for method in ("GET", "PATCH", "DELETE"):
        api(method, "rules/solvents", {}, 404)
    actions = ("created", "changed", "changed", "deleted")
    assert audited()[-4:] == [("token erp", action, "rules") for action in actions]


def test_putting_back_what_was_read_changes_nothing_in_a_whole_set_up(api, tmp_path):
    (tmp_path / "sheets").mkdir()
    for name in ("solvent.pdf", "solvent_de.pdf", "Prüfbericht; 2.pdf"):
        (tmp_path / "sheets" / name).write_bytes(PDF + name.encode())
    pm("import", shutil.copy(Path(__file__).parents[3] / "setup" / "setup.toml", tmp_path))
    before = audited()
    for section in SECTIONS:
        entries = api.items(section, limit=1)
        assert entries
        for entry in entries:
            assert api("PUT", f"{section}/{entry['code']}", entry).json == entry
            assert api("PATCH", f"{section}/{entry['code']}", {}).json == entry
    assert audited() == before


def test_a_change_to_an_entry_that_has_changed_since_is_refused(api):
    read = {"If-Match": api("PUT", "templates/hello", TEMPLATE, 201).headers["ETag"]}
    api("GET", "templates/hello", status=304, headers={"If-None-Match": read["If-Match"]})
    api("PATCH", "templates/hello", {"subject": "First"}, headers=read)
    for method in ("PUT", "PATCH", "DELETE"):
        api(method, "templates/hello", TEMPLATE, 412, headers=read)
    api("PUT", "templates/hello", TEMPLATE, 412, headers={"If-None-Match": "*"})
    api("PUT", "templates/other", TEMPLATE, 412, headers={"If-Match": "*"})
    assert api("GET", "templates/hello").json["subject"] == "First"


def test_a_refusal_names_the_field_and_stores_nothing(api):
    api("PUT", "templates/hello", TEMPLATE, 201)
    email = RULE["email"]
    for field, change in [
        ("nmae", {"nmae": "x"}),
        ("code", {"code": "other"}),
        ("stores", {"stores": ["gone"]}),
        ("skus", {"skus": ""}),
        ("email.delay_minutes", {"email": email | {"delay_minutes": -1}}),
        ("email.template", {"email": email | {"template": "gone"}}),
        ("email.after", {"email": email | {"trigger": "email.sent", "after": "gone"}}),
        ("email.attachments[0]", {"email": email | {"attachments": [__file__]}}),
    ]:
        assert api.refused_field("PUT", "rules/solvents", RULE | change) == field
    assert api.refused_field("PUT", "templates/HELLO", TEMPLATE) == "code"
    assert api.refused_field("PATCH", "templates/hello", {"body": "{% if %}"}) == "body"
    api("PUT", "rules/solvents", data="{", status=400)
    api("PUT", "rules/solvents", [], 422)
    assert api.items("rules") == []


def test_a_file_is_named_by_its_hash_and_keeps_the_name_of_its_upload(api):
    api("PUT", "templates/hello", TEMPLATE, 201)
    sha256 = api("POST", "files", data={"file": (BytesIO(PDF), "Prüfung.pdf")}, status=201).json["sha256"]
    made = api("PUT", "rules/solvents", RULE | {"email": RULE["email"] | {"attachments": [sha256]}}, 201).json
    assert made["email"]["attachments"] == [sha256]
    api("POST", "files?name=other.pdf", data=PDF, status=201)
    api("PATCH", "rules/solvents", {"name": "Solvents"})
    assert rule_named("solvents").attachments[0].file_name == "Prüfung.pdf"
    api("PATCH", "rules/solvents", {"email": {"attachments": [f"{sha256}/../new.pdf"]}})
    assert rule_named("solvents").attachments[0].file_name == "new.pdf"
    assert api.refused_field("POST", "files", data=b"not a PDF") == "file"
    assert api.refused_field("POST", "files", data={"other": (BytesIO(PDF), "a.pdf")}) == "file"


def test_a_store_hides_and_keeps_its_password_and_null_removes_a_setting_or_the_server(api):
    server = {"host": "mail.example.com", "username": "de", "password": "a secret"}
    made = api("PUT", "stores/de", {"settings": {"sender_name": "Laden"}, "mail_server": server}, 201)
    assert "a secret" not in made.text
    assert "settings" not in api("PATCH", "stores/de", {"settings": {"sender_name": None}}).json
    assert secrets_of(saved_server(store_named("de").id)).password == "a secret"
    assert "mail_server" not in api("PATCH", "stores/de", {"mail_server": None}).json
    api("DELETE", "stores/default", status=409)


def test_switching_a_rule_off_warns_of_its_waiting_emails_or_cancels_them(api):
    make_source(), make_rule(), report(placed())
    assert (
        "will still be sent: 1"
        in json.loads(api("PATCH", "rules/solvents", {"active": False}).headers["PM-Warnings"])[-1]
    )
    api("PATCH", "rules/solvents?cancel_waiting=true", {"active": False})
    assert the_email().status == "cancelled"


@pytest.mark.parametrize(
    ("target", "patch", "result"),
    [
        ({"a": {"b": 1, "c": 2}}, {"a": {"b": None, "d": 3}}, {"a": {"c": 2, "d": 3}}),
        ({"a": [1, 2]}, {"a": [3]}, {"a": [3]}),
        ({"a": 1}, {"a": {"b": {"c": None}}}, {"a": {"b": {}}}),
    ],
)
def test_a_patch_merges_tables_and_replaces_all_else(target, patch, result):
    assert merge_patch(target, patch) == result
