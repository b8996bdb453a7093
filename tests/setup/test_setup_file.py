import re
import shutil
import tomllib
from pathlib import Path

import pytest
from sqlalchemy import select

from pm.content.models import Template
from pm.documents.actions import add_file
from pm.documents.models import Document
from pm.extensions.database import Model, connection, db
from pm.matching.patterns import read_patterns
from pm.rules.models import ONCE, Rule
from pm.setup.actions import delete_content
from pm.stores.lookup import find_store, source_with_secret, sources_by_code
from pm.stores.settings import DEFINITIONS, Settings, settings
from tests.support.builders import PDF, placed, report, send
from tests.support.commands import pm

SETUP = Path(__file__).with_name("setup.toml").read_text(encoding="utf-8")
PDFS = ("solvent.pdf", "solvent_de.pdf", "Prüfbericht; 2.pdf")
MANUAL = Path(__file__).parents[2] / "docs" / "setup-file.md"


@pytest.fixture
def run(app, tmp_path):
    """Imports a text, which has the PDFs beside it."""
    (tmp_path / "sheets").mkdir()
    for name in PDFS:
        (tmp_path / "sheets" / name).write_bytes(PDF + name.encode())
    (tmp_path / "sheets" / "page.pdf").write_text("<html>")

    def run(text=SETUP, status=0):
        (tmp_path / "setup.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return pm("import", tmp_path / "setup.toml", status=status)

    return run


def changed(old, new):
    assert old in SETUP
    return SETUP.replace(old, new, 1)


def everything():
    db.session.commit()
    return {name: connection().execute(select(table)).all() for name, table in Model.metadata.tables.items()}


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def the(model, code):
    db.session.commit()
    return db.session.scalars(select(model).filter_by(code=code)).one()


def test_an_imported_rule_sends_its_template_its_pdf_and_the_products_document(run, mail):
    run()
    report(placed("1001", "SOLV-5"))
    send()
    (message,) = [each.message for each in mail.received]
    assert message["Subject"] == "Safety sheet for order 1001"
    attached = {part.get_filename(): part.get_content() for part in message.iter_attachments()}
    assert attached == {name: PDF + name.encode() for name in ("Prüfbericht; 2.pdf", "solvent.pdf")}


def test_every_key_reaches_its_field_and_what_is_left_out_has_its_default(run):
    assert "Entries: 9, of them new: 9." in run().stderr
    german, (plain, care, banner) = find_store("de"), db.session.scalars(select(Rule).order_by(Rule.id))
    assert (german.locale, german.currency, german.timezone) == ("de_DE", "EUR", "Europe/Berlin")
    assert (settings(german.id).sender_email, settings().sender_email) == ("laden@example.com", "shop@example.com")
    shop, woo = sources_by_code().values()
    assert (shop.name, shop.store.code, shop.store_map, woo.store.code) == ("shop", "default", {"2": german.id}, "de")
    assert woo.credentials() == {"consumer_key": "ck_hidden", "consumer_secret": "cs_hidden"}
    assert [variant.get("store_id") for variant in the(Template, "safety").variants] == [None, german.id]

    expected = {
        "name": ("Solvent safety sheet", "care"),
        "active": (True, False),
        "match_children": (False, True),
        "store_ids": ([], [german.id]),
        "customer_groups": ([], ["retail", "0"]),
        "trigger": ("order.placed", "shipment.created"),
        "delay_minutes": (0, 1440),
        "copy_to": ([], ["archive@example.com"]),
        "copy_method": ("bcc", "copy"),
        "document_kinds": (["safety"], []),
        "optional": (False, True),
        "hours": (None, {"days": ["mon", "tue"], "from": "09:00", "to": "17:00"}),
        "repeat_days": (None, 30),
        "shows_block": (False, True),
    }
    assert {name: (getattr(plain, name), getattr(care, name)) for name in expected} == expected
    assert read_patterns(care.skus).patterns == ["PIPE-88,4 R", "00750"]
    assert (banner.sends_email, banner.shows_block) == (False, True)


def test_a_second_run_changes_no_row_of_any_table(run):
    run()
    before = everything()
    assert "of them new: 0" in run().stderr
    assert everything() == before


def test_an_entry_is_updated_by_its_code_and_entries_that_the_file_lacks_stay(run):
    run()
    rule_id = the(Rule, "solvents").id
    email = 'email = { trigger = "order.placed", template = "safety", repeat = "once" }'
    run(f'[[rules]]\ncode = "solvents"\nskus = "X"\n{email}')
    rule = the(Rule, "solvents")
    assert (rule.id, rule.skus, rule.repeat_days, rule.attachments) == (rule_id, "X", ONCE, [])
    assert the(Rule, "care")


def test_a_changed_pdf_is_the_next_revision_and_one_that_is_left_out_is_retired(run, tmp_path):
    run()
    (tmp_path / "sheets" / "solvent.pdf").write_bytes(PDF + b"new")
    run(changed('{ locale = "de", path = "sheets/solvent_de.pdf" }, ', ""))
    revisions = [(each.locale, each.number, each.current) for each in the(Document, "solvent-sheet").revisions]
    assert revisions == [("de", 1, False), ("", 1, False), ("", 2, True)]


@pytest.mark.one_database
def test_an_import_that_brings_back_a_retired_revision_warns_once(run, tmp_path):
    run()
    sheet = tmp_path / "sheets" / "solvent.pdf"
    first = sheet.read_bytes()
    sheet.write_bytes(PDF + b"new")
    assert "retired" not in run().stderr
    sheet.write_bytes(first)
    assert "solvent.pdf was retired as revision 1, and is now sent again as revision 3." in run().stderr
    assert "retired" not in run().stderr


def test_a_mistake_in_the_last_entry_leaves_everything_as_it_was(run):
    broken = (
        SETUP + '[[sources]]\ncode = "new"\nkind = "api"\n[[rules]]\ncode = "last"\nskus = "A"\nsuccess_block = "x"'
    )
    before = everything()
    assert run(broken, status=1).stdout == ""
    assert everything() == before


MISTAKES = [
    ("batch_size = 250", "batch_size = 0", "settings.batch_size: Enter a whole number from 1"),
    ("batch_size = 250", "batch_sise = 1", "settings.batch_sise: There is no setting"),
    ("batch_size = 250", 'sender_name = ["A"]', "settings.sender_name: Give one text"),
    ("test_mode = true", "batch_size = 5", 'stores "de", settings.batch_size: batch_size is a global setting'),
    ("Europe/Berlin", "Berlin", 'stores "de", timezone: Enter a time zone'),
    ('code = "de"\n', "", 'stores "number 1", code: Add this key'),
    ("[[stores]]", "[stores]", "stores: Give a list"),
    ("[[blocks]]", "[[block]]", "block: There is no such key"),
    ('kind = "api"', 'kind = "etsy"', "sources \"shop\", kind: Input should be 'api'"),
    ("at-least-24-characters-long", "short", 'sources "shop", secret: Use a secret of at least 24'),
    ("issued-by-woo", "at-least-24-characters-long", 'sources "woo", secret: The source shop has this secret'),
    ('"2" = "de"', '"2" = "f\\u0000r"', 'sources "shop", store_map: There is no store f'),
    (', consumer_secret = "cs_hidden"', "", 'sources "woo", credentials: Give one whole set'),
    ("shipped_statuses", "sent_statuses", 'sources "woo", options: A source of this kind has no option'),
    ("{% endfor %}", "", 'templates "safety", body: Correct line 1'),
    ("<p>Bonjour</p>", "{{ a | shout }}", 'templates "safety", variants[0].body: Correct line 1'),
    ('{ locale = "fr", ', "{ ", 'templates "safety", variants: Give each variant either a store or a locale'),
    ("sheets/solvent_de.pdf", "sheets/page.pdf", 'documents "solvent-sheet", files: page.pdf is not a PDF'),
    ('{ locale = "de", path', "{ path", 'documents "solvent-sheet", files: Give one file for each language'),
    ("Prüfbericht; 2.pdf", "page.pdf", 'rules "solvents", email.attachments: page.pdf is not a PDF'),
    ("Prüfbericht; 2.pdf", "gone.pdf", 'rules "solvents", email.attachments: Cannot read sheets/gone.pdf'),
    ('template = "safety"', 'template = "x"', 'rules "solvents", email.template: There is no template x'),
    ('"order.placed"', '"order.paid"', "rules \"solvents\", email.trigger: Input should be 'order.placed'"),
    ('"SOLV-*, THINNER-1"', '" , "', 'rules "solvents", skus: Enter at least one'),
    ('"00750"]', "true]", 'rules "care", skus: Give a text'),
    ("delay_minutes = 1440", "delay = 1", 'rules "care", email.delay: There is no such key'),
    ("delay_minutes = 1440", "delay_minutes = 1.5", 'rules "care", email.delay_minutes: Give a whole number'),
    ("archive@example.com", "archive", 'rules "care", email.copy_to[0]: archive is no email address'),
    ('["mon", "tue"]', "5", 'rules "care", email.hours: Give the days as a list'),
    ('"17:00"', '"5 pm"', 'rules "care", email.hours: Enter times'),
    ("repeat = 30", "repeat = 0", 'rules "care", email.repeat: Use "always"'),
    ('code = "banner"', 'code = "care"', 'rules "care", code: Give each entry a code of its own'),
    ('"*"\nsuccess_block = "register"', '"*"', 'rules "banner", email: Switch on at least one action'),
    ("batch_size = 250", "batch_size =\xa0250", "(at line 3, column 13). Look there for a no-break space"),
]


def test_each_error_names_the_entry_and_the_field_and_no_secret(run):
    before = everything()
    for old, new, expected in MISTAKES:
        error = run(changed(old, new), status=1).output
        assert expected in error
        assert not re.search("at-least-24|issued-by|_hidden|Traceback", error)
    assert everything() == before


@pytest.mark.one_database
def test_a_file_from_windows_is_read_and_another_encoding_is_named(run):
    run(b"\xef\xbb\xbf" + changed("sheets/solvent.pdf", "sheets\\\\solvent.pdf").replace("\n", "\r\n").encode())
    assert find_store("de").footer == "Hauptstraße 1\nBerlin"
    assert "not UTF-8" in run(SETUP.encode("cp1252"), status=1).stderr


@pytest.mark.one_database
def test_a_sku_without_quotes_keeps_its_digits(run):
    run(changed('skus = "*"', "skus = [1.10, 20]"))
    assert read_patterns(the(Rule, "banner").skus).patterns == ["1.10", "20"]


@pytest.mark.one_database
def test_what_may_not_be_meant_is_imported_with_a_warning(run):
    text = changed("order.number", "order.nubmer").replace("SOLV-*, ", "A; ").replace('["safety"]', '["manual"]')
    warnings = run(text.replace("88,4 R", "88,4\xa0R")).stderr
    assert 'rules "care": PIPE-88,4\xa0R holds a no-break space' in warnings
    assert 'templates "safety": There is no variable order.nubmer' in warnings
    assert 'rules "solvents": A; THINNER-1 is read as one pattern' in warnings
    assert 'rules "solvents": There is no document of the kind manual' in warnings
    assert "setup.toml is empty" in run("").stderr


def test_a_new_source_without_a_secret_gets_one_that_is_printed_once_and_then_kept(run):
    text = '[[sources]]\ncode = "a"\nkind = "api"\n[[sources]]\ncode = "b"\nkind = "shopify"\n'
    secrets = [line.split()[-1] for line in run(text).stdout.splitlines()]
    assert run(text).stdout == ""
    assert [source_with_secret(secret).code for secret in secrets] == ["a", "b"]
    assert not any(secret in str(everything()) for secret in secrets)
    assert "kind: This source is of kind shopify" in run(text.replace("shopify", "magento"), status=1).stderr


def test_every_setting_can_be_set_and_is_exported(run, tmp_path):
    def other_than_default(definition):
        if definition.limits:
            return definition.limits[1]
        if definition.is_site:
            return "https://pm.example.com"
        return not definition.default if isinstance(definition.default, bool) else "a@example.com"

    values = {key: other_than_default(definition) for key, definition in DEFINITIONS.items()}
    run("[settings]\n" + "\n".join(f"{key} = {value!r}".lower() for key, value in values.items()))
    assert settings() == Settings(**values)
    pm("export", tmp_path / "out")
    assert tomllib.loads((tmp_path / "out" / "setup.toml").read_text())["settings"] == values
    run('[settings]\nbatch_size = ""')
    assert settings() == Settings(**values | {"batch_size": 100})


def test_an_export_has_no_secret_and_gives_the_same_set_up_elsewhere(run, tmp_path, applications, database):
    run()
    pm("export", tmp_path / "first")
    exported = files_in(tmp_path / "first")
    text = exported[Path("setup.toml")].decode()
    assert not re.search("at-least-24|issued-by|_hidden|thirty-two|secret", text)
    assert {path.name for path in exported} == {"setup.toml", *PDFS}
    for given, written in zip(tomllib.loads(SETUP)["stores"], tomllib.loads(text)["stores"][1:], strict=True):
        assert given == written

    before = everything()
    pm("import", tmp_path / "first" / "setup.toml")
    assert everything() == before

    applications[database].reset()
    shutil.rmtree(tmp_path / "sheets")
    assert len(pm("import", tmp_path / "first" / "setup.toml").stdout.splitlines()) == 2
    pm("export", tmp_path / "second")
    assert files_in(tmp_path / "second") == exported
    care = the(Rule, "care")
    assert (care.repeat_days, care.hours["to"], care.optional, care.copy_method) == (30, "17:00", True, "copy")


@pytest.mark.one_database
def test_an_export_can_be_added_to_and_imported_though_a_rule_has_lost_its_template(run, tmp_path):
    run()
    delete_content(the(Template, "safety"))
    pm("export", tmp_path)
    text = (tmp_path / "setup.toml").read_text(encoding="utf-8") + '[[blocks]]\ncode = "more"\nbody = "Hello"'
    assert 'rules "care": The rule has no template' in run(text).stderr


@pytest.mark.one_database
def test_the_example_in_the_manual_imports_without_a_warning(run):
    example = re.findall("```toml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[0]
    assert "Warning" not in run(example).stderr
    assert the(Rule, "solvents").document_kinds == ["safety"]


@pytest.mark.one_database
def test_an_import_does_not_bring_back_a_file_that_was_replaced_in_the_admin(run):
    run()
    add_file(the(Document, "solvent-sheet"), "de", "revised.pdf", PDF + b"revised")
    assert "solvent_de.pdf is left out: it is revision 1" in run().stderr
    assert the(Document, "solvent-sheet").current_files()["de"].file_name == "revised.pdf"
