"""The files for deploying: the nginx example as it runs, and what a container or a platform builds from."""

import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

import httpx
import trustme
from packaging.requirements import Requirement
from selectolax.lexbor import LexborHTMLParser

from tests.support.builders import placed
from tests.support.deployment import Deployment
from tests.support.servers import Process, free_port, program

CHECKOUT = Path(__file__).parents[2]
PASSWORD = "correct horse battery staple"


class Nginx(Process):
    """The example, with this test's ports and certificate."""

    def __init__(self, port, upstream, authority):
        self.port, self.plain_port, self.folder = port, free_port(), tempfile.mkdtemp(prefix="pm-nginx-")
        self.command = [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(Path(self.folder, "own.pem"))
        site = re.sub(r"/etc/letsencrypt/\S+\.pem", "own.pem", (CHECKOUT / "deploy/nginx.conf").read_text())
        site = site.replace("listen 80", f"listen 127.0.0.1:{self.plain_port}")
        site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("http://127.0.0.1:8000", upstream)
        folders = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        Path(self.folder, "nginx.conf").write_text(
            f"daemon off; master_process off; pid pid; events {{}} http {{ {folders} access_log access.log;\n{site} }}"
        )


def test_behind_the_nginx_example_an_admin_signs_up_and_a_shop_posts_orders(tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.configure_trust(trust := ssl.create_default_context())
    public = f"https://127.0.0.1:{port}"
    with (
        Deployment(tmp_path, PM_PROXY_HOPS="1", PM_BASE_URL=public) as site,
        Nginx(port, site.url, authority) as nginx,
        httpx.Client(base_url=public, verify=trust, trust_env=False, timeout=60) as client,
    ):
        site.set_up('sources = [{ code = "shop", kind = "api", secret = "a-secret-of-enough-characters" }]')
        site.serve("web")
        assert client.get("/readyz").status_code == 200

        link = re.search(r"Create the first admin: (\S+)", site.output())[1]
        form = client.get(link)
        fields = {
            each.attrs["name"]: each.attrs.get("value") for each in LexborHTMLParser(form.text).css("input[name]")
        }
        fields |= {name: PASSWORD for name in fields if "password" in name} | {"email": "owner@example.com"}
        claimed = {"Referer": link, "X-Forwarded-Host": "elsewhere.example"}
        assert client.post(link, data=fields, headers=claimed).status_code == 302
        assert "Secure" in form.headers["Set-Cookie"]
        assert client.get("/settings", follow_redirects=True).url.path.startswith("/settings")

        bearer = {"Authorization": "Bearer a-secret-of-enough-characters"}
        large = placed() | {"padding": "x" * 2_000_000}  # nginx's own limit is 1 MB
        assert client.post("/api/v1/events", json=large, headers=bearer).status_code == 202

        plain = client.get(f"http://127.0.0.1:{nginx.plain_port}/login")
        assert (plain.status_code, plain.headers["Location"]) == (308, "https://127.0.0.1/login")
        assert Path(nginx.folder, "access.log").read_text() == ""


def test_what_an_image_or_a_platform_is_given_builds_the_whole_product(tmp_path):
    for name in re.findall(r"^!(.+)", (CHECKOUT / ".dockerignore").read_text(), re.MULTILINE):
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", "*.mo"))
        else:
            shutil.copy(CHECKOUT / name, tmp_path)
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*build, "--requirement", CHECKOUT / "requirements.txt"], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {"pm/migrations/env.py", "pm/translations/de/LC_MESSAGES/messages.mo"} <= set(wheel.namelist())


def test_every_dependency_has_a_lower_bound():
    dependencies = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [each for each in dependencies if ">=" not in str(Requirement(each).specifier)] == []
