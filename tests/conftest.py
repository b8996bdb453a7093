import gc
import os
from dataclasses import replace
from pathlib import Path

import pytest
import trustme
from hypothesis import HealthCheck, settings

from pm.web.public.rate_limit import rate_limit
from tests.support.application import ReusableApplication
from tests.support.builders import set_settings
from tests.support.deployment import Deployment
from tests.support.mail import MailServer
from tests.support.servers import NotInstalled, PostgreSQL, Redis, Server

pytest_plugins = ["tests.support.admin", "tests.support.browser", "tests.support.status_guard"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "one_database(name): on that database alone, by default SQLite")
    config.addinivalue_line("markers", "server: needs a server, a browser or a `pm` process; set automatically")
    config.addinivalue_line("markers", "slow: takes seconds, so `make test` starts it early and `make check` omits it")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("slow"))  # else one worker ends long after the others


def pytest_collection_finish():
    gc.freeze()  # the imported modules stay to the end, so the garbage collector need not visit them again and again
    gc.set_threshold(20_000)  # at the default of 700, it mostly visits objects that are about to be freed anyway


def pytest_itemcollected(item):
    """Marks the tests that `make check` leaves out: by their fixtures, or because their module starts servers."""
    database = item.callspec.params.get("database") if hasattr(item, "callspec") else None
    classes = [value for value in vars(item.module).values() if isinstance(value, type)]
    starts_servers = any(issubclass(each, Server | Deployment) for each in classes)
    if starts_servers or {database, *item.fixturenames} & {"postgresql", "redis_server", "chromium", "live_server"}:
        item.add_marker("server")


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        one = metafunc.definition.get_closest_marker("one_database")
        metafunc.parametrize("database", (one.args or ["sqlite"]) if one else ["sqlite", "postgresql"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    """A missing program skips its tests. Under CI, every skip is a failure."""
    if call.excinfo and call.excinfo.errisinstance(NotInstalled):
        with pytest.raises(pytest.skip.Exception) as skipped:
            pytest.skip(str(call.excinfo.value))
        call.excinfo = skipped
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip under CI: {call.excinfo.value}"
    return report


@pytest.fixture(autouse=True)
def _no_public_dns(monkeypatch):
    monkeypatch.setattr("dns.resolver.BaseResolver.read_resolv_conf", lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def _no_public_authorities(tmp_path_factory):
    """No test meets a public certificate, and each TLS context would read all of the system's authorities."""
    trustme.CA().cert_pem.write_to_path(path := tmp_path_factory.mktemp("tls") / "authority.pem")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(path))
        yield


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def applications():
    return {}


@pytest.fixture
def app(database, applications, request, tmp_path_factory):
    """The application on a new, migrated database, with its context open."""
    if database not in applications:
        variables = {"PM_DATA_DIR": str(tmp_path_factory.mktemp("data")), "SECRET_KEY": "the key for the tests"}
        if database == "postgresql":
            variables["DATABASE_URL"] = request.getfixturevalue("postgresql").new_database()
        applications[database] = ReusableApplication(variables)
    with applications[database].app.app_context():
        applications[database].reset()
        rate_limit.reset()
        yield applications[database].app


@pytest.fixture
def client(app):
    return app.test_client()


@pytest.fixture
def configure(app):
    """Changes the environment for one test: `configure(lease_seconds=1)`."""
    return lambda **changes: app.config.update(ENVIRONMENT=replace(app.config["ENVIRONMENT"], **changes))


@pytest.fixture(scope="session")
def samples():
    """Public payloads of the platforms, which are other people's data and lie outside the repository."""
    folder = Path(__file__).parents[2] / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip(f"There are no public samples in {folder}")
    return folder


@pytest.fixture
def mail(app, configure):
    """A mail server that the application sends to, from shop@example.com."""
    with MailServer() as server:
        configure(smtp_url=server.url)
        set_settings(sender_email="shop@example.com")
        yield server
