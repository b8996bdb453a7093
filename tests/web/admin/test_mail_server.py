import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from playwright.sync_api import expect

from pm.stores.mail_server import MailServer, Security, mail_server
from tests.support.admin import errors_of
from tests.support.servers import free_port

pytestmark = pytest.mark.one_database
PATH = "/settings/mail-server"


class Relay:
    """A mail server on loopback that notes each password that it is given."""

    def __init__(self):
        self.port, self.passwords = free_port(), []
        self.form = {"host": "127.0.0.1", "port": self.port, "security": "plain", "username": "shop"}

    def authenticate(self, _server, _session, _envelope, _mechanism, login):
        self.passwords.append(login.password.decode())
        return AuthResult(success=login.password == b"open sesame", handled=False)


@pytest.fixture
def relay():
    relay = Relay()
    server = Controller(relay, "127.0.0.1", relay.port, authenticator=relay.authenticate, auth_require_tls=False)
    server.start()
    yield relay
    server.stop()


def test_the_saved_password_is_kept_and_used_but_never_shown(admin, relay):
    admin.submit(PATH, password="open sesame", **relay.form)
    admin.submit(PATH, **relay.form)
    assert mail_server() == MailServer("127.0.0.1", relay.port, Security.PLAIN, "shop", "open sesame")
    response = admin.submit(PATH, test="yes", **relay.form)
    assert "The connection works" in response.words
    assert "open sesame" not in response.text + admin.get("/audit").text


@pytest.mark.parametrize("change", [{"host": "localhost"}, {"username": "other"}, {"security": "starttls"}])
@pytest.mark.parametrize("button", [{}, {"test": "yes"}])
def test_the_saved_password_does_not_follow_a_change_of_server(admin, relay, change, button):
    admin.submit(PATH, password="open sesame", **relay.form)
    assert list(errors_of(admin.submit(PATH, **relay.form | change | button))) == ["password"]
    assert relay.passwords == []


def test_a_failed_test_says_why_and_saves_nothing(admin, relay):
    assert "535" in admin.submit(PATH, test="yes", password="wrong", **relay.form).words
    assert mail_server() is None


@pytest.mark.parametrize(("field", "text"), [("host", "smtp://a"), ("host", "a..b"), ("port", "65536"), ("port", "٥")])
def test_a_host_or_port_that_cannot_be_is_refused(admin, field, text):
    fields = {"host": "127.0.0.1", "port": "25", "security": "plain", field: text}
    assert list(errors_of(admin.submit(PATH, **fields))) == [field]


def test_a_preset_fills_in_the_form(admin):
    page = admin.get(f"{PATH}?preset=SendGrid").html
    values = [page.css_first(f"#{name}").attrs["value"] for name in ("host", "port", "username")]
    assert values == ["smtp.sendgrid.net", "587", "apikey"]


def test_under_smtp_url_the_page_only_shows_and_tests_that_server(admin, configure, relay):
    configure(smtp_url=f"smtp://shop:open%20sesame@127.0.0.1:{relay.port}")
    assert "sesame" not in admin.get(PATH).text
    assert "cannot be changed here" in admin.submit(PATH, password="x", **relay.form).text
    assert "The connection works" in admin.submit(PATH, test="yes").words


@pytest.mark.parametrize("button", [{}, {"test": "yes"}])
def test_the_demo_neither_saves_nor_contacts_a_typed_server(admin, configure, relay, button):
    configure(demo_token="token")
    admin.submit(PATH, password="open sesame", **relay.form | button)
    assert (mail_server(), relay.passwords) == (None, [])


def test_a_password_that_was_just_tested_need_not_be_typed_again(admin_page, relay):
    admin_page.goto(PATH)
    admin_page.get_by_label("Encryption").select_option("plain")
    for name, text in {"host": "127.0.0.1", "port": relay.port, "username": "shop", "password": "open sesame"}.items():
        admin_page.fill(f"#{name}", str(text))
    admin_page.get_by_role("button", name="Test the connection").click()
    expect(admin_page.get_by_role("status")).to_contain_text("The connection works")
    admin_page.get_by_role("button", name="Save").click()
    expect(admin_page.get_by_role("status")).to_contain_text("The mail server is saved.")
    assert mail_server().password == "open sesame"
