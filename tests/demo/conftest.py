import shutil
from dataclasses import replace

import pytest

from pm.demo.inbox import Inbox
from pm.demo.sink import mail_sink
from tests.support.application import ReusableApplication


@pytest.fixture
def app(applications, tmp_path, tmp_path_factory):
    """As under `--demo`, with the mail sink, on a database that is still empty."""
    if "demo" not in applications:
        variables = {"PM_DATA_DIR": str(tmp_path_factory.mktemp("data")), "PM_DEMO_TOKEN": "the-token"}
        applications["demo"] = ReusableApplication(variables)
    app = applications["demo"].app
    for counter in applications["demo"].config["ENVIRONMENT"].data_dir.glob("send-counter-*"):
        shutil.copy(counter, tmp_path)  # without it, the new data folder looks like a restore
    with app.app_context(), mail_sink(Inbox(tmp_path)) as smtp_url:
        applications["demo"].reset()
        app.config["ENVIRONMENT"] = replace(app.config["ENVIRONMENT"], data_dir=tmp_path, smtp_url=smtp_url)
        yield app
