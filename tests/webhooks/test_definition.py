import re

import pytest
from sqlalchemy import select

from pm.extensions.database import db
from pm.extensions.encryption import decrypt
from pm.webhooks.models import Webhook
from tests.support.commands import pm
from tests.support.webhooks import SECRET

pytestmark = pytest.mark.one_database


@pytest.fixture
def load(app, tmp_path):
    def run(status=0, **values):
        entry = {"code": "crm", "url": "https://crm.example/hook", "events": ["email.sent"]} | values
        (path := tmp_path / "in.toml").write_text(
            "[[webhooks]]\n" + "".join(f"{k} = {v!r}\n" for k, v in entry.items())
        )
        return pm("import", path, status=status)

    return run


def stored_secret():
    return decrypt(db.session.scalar(select(Webhook.encrypted_secret)))


def test_an_export_has_the_webhook_but_not_its_secret_which_an_import_keeps(load, tmp_path):
    load(secret=SECRET)
    pm("export", tmp_path)
    text = (tmp_path / "setup.toml").read_text()
    assert ("https://crm.example/hook" in text, "whsec_" in text) == (True, False)
    assert (pm("import", tmp_path / "setup.toml").stdout, stored_secret()) == ("", SECRET)


def test_another_host_gets_a_new_secret_which_is_shown_once(load):
    load(secret=SECRET)
    assert load(url="https://crm.example/other").stdout == ""
    shown = re.search(r"webhook crm, shown only now: (\S+)", load(url="https://erp.example/").stdout)[1]
    assert shown == stored_secret() != SECRET


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "ftp://crm.example"},
        {"url": "https://crm..example"},
        {"secret": "whsec_c2hvcnQ="},
        {"secret": "whsec_" + "ü" * 40},
        {"events": []},
        {"events": ["email.opened"]},
    ],
)
def test_an_error_names_its_key(load, wrong):
    assert f'webhooks "crm", {next(iter(wrong))}' in load(status=1, **wrong).stderr
