"""Chromium against the test's own application."""

import logging
import shutil
import threading
from importlib.resources import files

import pytest
from playwright.sync_api import sync_playwright
from werkzeug.serving import make_server

from pm.accounts.sessions import open_session
from pm.extensions.database import db
from tests.support.admin import make_user, signed_session
from tests.support.servers import NotInstalled

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
_WITHOUT_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # or Chromium would emulate one
_AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
# The sidebar is a third of the work and the same everywhere, so it is checked on the overview only.
_RUN_AXE = """axe.run(
    {exclude: location.pathname === "/" ? [] : [".sidebar"]},
    {resultTypes: ["violations"], iframes: false, preload: false, rules: Object.fromEntries(
        axe._audit.rules.filter(({impact}) => /minor|moderate/.test(impact)).map(({id}) => [id, {enabled: false}])
    )},
).then((results) => results.violations)"""


def find_chromium():
    """The headless shell comes first, since it takes half the processor time."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        raise NotInstalled("Chromium is not on PATH")
    return program


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_WITHOUT_GPU)


@pytest.fixture
def live_server(app):
    """The application's address. Commit what the server is to see."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    app.config["SEND_FILE_MAX_AGE_DEFAULT"] = 3600  # else each page asks for a dozen files again
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture
def page(chromium, live_server):
    """A Playwright page. A script's error, a blocked or missing asset, or a request to another site fails the test."""
    problems = []

    def note_console(message):
        is_status_of_page = "Failed to load resource" in message.text and "/static/" not in message.location["url"]
        if message.type == "error" and not is_status_of_page:
            problems.append(f"{message.text} ({message.location['url']})")

    def note_request(request):
        if request.url.startswith("http") and not request.url.startswith("http://127.0.0.1:"):
            problems.append(f"A request went to {request.url}")

    with chromium.new_context(base_url=live_server, viewport=WIDE, reduced_motion="reduce") as context:
        context.set_default_timeout(15_000)
        page = context.new_page()
        page.on("console", note_console)
        page.on("request", note_request)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.problems = problems
        yield page
    assert not problems


@pytest.fixture
def admin_page(app, page):
    """The page, signed in as an admin."""
    sign_in_browser(page, app, make_user())
    return page


def sign_in_browser(page, app, user):
    cookie = signed_session(app, _user_id=open_session(user))
    page.context.add_cookies([{"name": "pm_session", "value": cookie, "domain": "127.0.0.1", "path": "/"}])
    db.session.commit()


def check_accessibility(page):
    """Fails on what axe rates serious or critical, and on a page that is wider than its window."""
    page.evaluate(_AXE)
    violations = page.evaluate(_RUN_AXE)
    serious = [
        f"{each['id']}: {node['html']} {node['failureSummary']}"
        for each in violations
        for node in each["nodes"]
        if each["impact"] in ("serious", "critical")
    ]
    assert not serious, f"{page.url}\n" + "\n".join(serious)
    check_width(page)


def check_width(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{page.url} scrolls sideways"
