"""The product as it is installed, away from the checkout."""

import hmac
import os
import re
import signal
import subprocess
import sys
import sysconfig
import venv
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zipfile import ZipFile

import pytest
from redis import Redis
from rq import Queue

from pm.intake.packages.downloads import DOWNLOADS
from tests.support.builders import PDF
from tests.support.deployment import Deployment
from tests.support.mail import MailServer
from tests.support.servers import wait_until

CHECKOUT = Path(__file__).parents[2]
MAGENTO_SHOP = """
settings = { sender_email = "shop@example.com" }
sources = [{ code = "magento", kind = "magento", secret = "the-secret" }]
templates = [{ code = "care", subject = "Care", body = "{% for item in items %}<p>{{ item.name }}</p>{% endfor %}" }]

[[rules]]
code = "hoodies"
skus = "MH09-*"
email = { trigger = "order.placed", template = "care", attachments = ["care.pdf"] }

[[rules]]
code = "dresses"
skus = "RACER"
email = { trigger = "order.placed", template = "care", delay_minutes = 60 }
"""


def pip(*arguments):
    command = [sys.executable, "-m", "pip", *arguments, "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": ""})


def installed(requirement, folder, **variables):
    """Into a new environment, which borrows only the dependencies from this one."""
    venv.create(home := folder / "environment")
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip("--python", home / "bin/python", "install", "--ignore-installed", requirement)
    path = os.pathsep.join([str(home / "bin"), os.environ["PATH"]])
    where = [home / "bin/python", "-P", "-c", "import pm; print(pm.__file__)"]
    deployment = Deployment(folder, [home / "bin/pm"], PATH=path, PYTHONPATH="", **variables)
    assert subprocess.check_output(where, env=deployment.variables, text=True).startswith(str(packages))
    return deployment


@pytest.fixture
def git_url(tmp_path):
    """Of the checkout as it stands, committed or not."""
    subprocess.run(["git", "init", "--quiet", "--bare", repository := tmp_path / "pm.git"], check=True)
    git = ["git", f"--git-dir={repository}", f"--work-tree={CHECKOUT}", "-c", "user.name=t", "-c", "user.email=t@t"]
    for command in (["add", "--all"], ["commit", "--quiet", "--message=t"]):
        subprocess.run([*git, *command], check=True, cwd=CHECKOUT)
    return f"git+{repository.as_uri()}"


@pytest.mark.slow
def test_from_a_wheel_a_magento_order_posted_twice_gets_one_email_and_its_cancellation_stops_another(
    tmp_path, redis_server, samples
):
    def post(sample, seconds_from_now):
        moment = datetime.now(UTC) + timedelta(seconds=seconds_from_now)
        body = re.sub(r"2020-04-24 [\d:]+", f"{moment:%F %T}", (samples / "magento" / sample).read_text()).encode()
        signature = {"X-Magento-Signature": hmac.new(b"the-secret", body, "sha256").hexdigest()}
        assert site.http.post("/hooks/magento/order", content=body, headers=signature).status_code == 200

    def statuses():
        return {entry["rule"]: entry["status"] for entry in site.log()}

    pip("wheel", "--wheel-dir", tmp_path, CHECKOUT)
    (wheel,) = tmp_path.glob("*.whl")
    (tmp_path / "care.pdf").write_bytes(PDF)
    with MailServer() as mail, installed(wheel, tmp_path, REDIS_URL=redis_server.url, SMTP_URL=mail.url) as site:
        site.set_up(MAGENTO_SHOP)
        site.serve("up")
        post("order_configurable.json", 1)
        post("order_configurable.json", 1)
        jobs = Queue("send", connection=Redis.from_url(redis_server.url))
        finished = jobs.finished_job_registry.get_job_ids
        wait_until(lambda: {"sent": 1} in [jobs.fetch_job(id).return_value() for id in finished()], "the RQ job")
        assert statuses() == {"hoodies": "sent", "dresses": "pending"}
        post("order_configurable_cancelled.json", 60)
        assert statuses() == {"hoodies": "sent", "dresses": "cancelled"}
        assert "Anmelden" in site.http.get("/login", headers={"Accept-Language": "de"}).text
    shipped = ZipFile(wheel).namelist()
    for download in DOWNLOADS.values():
        assert f"pm/integrations/{download.folder}/{download.manifest}" in shipped
    assert (mail.only.recipients, mail.only.attachments) == (["roni_cost@example.com"], {"care.pdf": PDF})
    assert mail.only.text == "Abominable Hoodie\n\nDefault store\n"


@pytest.mark.slow
def test_from_a_git_url_the_quick_starts_commands_send_an_email(tmp_path, git_url):
    *first, last = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/quick-start.md").read_text(), re.DOTALL)
    with MailServer() as mail, installed(git_url, tmp_path) as site:
        script = re.sub(r"smtp\+starttls://\S+", mail.url, "".join(first)).replace("8000", str(site.port))
        bash = Deployment(tmp_path, ["bash", "-ec"], **site.variables)
        with bash:
            shell = bash.start(script)
            assert shell.wait(120) == 0
            wait_until(lambda: site.log("--status", "sent"), "the email")
            assert re.search(r"solvents +1001 +ann@example.com +sent", bash.run(last).stdout)
            link = re.search(r"Create the first admin: (\S+)", shell.output())[1]
            assert "Passwort" in site.http.get(link, headers={"Accept-Language": "de"}).text
            assert site.http.get("/static/admin.js").status_code == 200
            os.killpg(shell.pid, signal.SIGTERM)
    assert '"queued":["solvents"]' in shell.output()
    assert mail.only.subject == "Safety advice for order 1001"
