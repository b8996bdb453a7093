from sqlalchemy import select

from pm.extensions.database import Model, connection
from tests.support.builders import PDF
from tests.support.commands import pm
from tests.support.webhooks import SECRET

SETUP = f"""
[settings]
batch_size = 50
[[stores]]
code = "de"
mail_server = {{ host = "mail.example", username = "shop", password = "first password" }}
[[sources]]
code = "shop"
kind = "api"
[[webhooks]]
code = "crm"
url = "https://crm.example/hook"
secret = "{SECRET}"
events = ["email.sent"]
[[templates]]
code = "hello"
subject = "Hello"
body = "<p>Hello</p>"
[[documents]]
code = "sheet"
kind = "safety"
skus = "SOLV-*"
files = [{{ path = "a.pdf" }}]
[[rules]]
code = "solvents"
skus = "SOLV-*"
email = {{ trigger = "order.placed", template = "hello", attachments = ["a.pdf"] }}
"""


def everything():
    return {name: connection().execute(select(table)).all() for name, table in Model.metadata.tables.items()}


def written(folder, text=SETUP):
    (folder / "a.pdf").write_bytes(PDF)
    (folder / "setup.toml").write_text(text)
    return folder / "setup.toml"


def test_a_dry_run_lists_new_entries_and_stores_nothing(app, tmp_path):
    before = everything()
    result = pm("import", written(tmp_path), "--dry-run")
    assert everything() == before
    lines = result.stdout.splitlines()
    assert {'rules "solvents": new', '  email.template: "hello"', "  secret: (secret)"} <= set(lines)
    assert not any(secret in result.output for secret in (SECRET, "first password", "shown only now"))


def test_a_dry_run_lists_only_the_fields_that_would_change(app, tmp_path):
    pm("import", written(tmp_path))
    assert pm("import", tmp_path / "setup.toml", "--dry-run").stdout == ""
    text = SETUP.replace("= 50", "= 60").replace("first", "second").replace('"Hello"', '"Grüße"')
    path, before = written(tmp_path, text), everything()
    assert pm("import", path, "--dry-run").stdout.splitlines() == [
        "settings: changed",
        "  batch_size: 50 -> 60",
        'stores "de": changed',
        "  mail_server.password: (secret) -> (secret)",
        'templates "hello": changed',
        '  subject: "Hello" -> "Grüße"',
    ]
    (tmp_path / "a.pdf").write_bytes(PDF + b"\n")
    changed = pm("import", path, "--dry-run").stdout
    assert ("files.1.path:" in changed, "email.attachments:" in changed) == (True, True)
    assert everything() == before


def test_a_dry_run_shows_only_the_changed_lines_of_a_long_text(app, tmp_path):
    pm("import", written(tmp_path, SETUP.replace("<p>Hello</p>", r"one\ntwo\nthree")))
    path = written(tmp_path, SETUP.replace("<p>Hello</p>", r"one\nzwei\nthree"))
    lines = pm("import", path, "--dry-run").stdout.splitlines()
    assert lines[1:] == ["  body:", "    @@ -2 +2 @@", '    -"two"', '    +"zwei"']


def test_a_dry_run_fails_as_the_import_would(app, tmp_path):
    path, before = written(tmp_path, SETUP.replace('template = "hello"', 'template = "x"')), everything()
    error = pm("import", path, "--dry-run", status=1).stderr
    assert "There is no template x" in error
    assert error == pm("import", path, status=1).stderr
    assert everything() == before
