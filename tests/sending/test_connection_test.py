import pytest

from pm.errors import UserError
from pm.sending.smtp import check_connection
from pm.stores.mail_server import mail_server

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(
    ("step", "reply"), [("MAIL", "530 5.7.0 Authentication required"), ("RCPT", "554 5.7.1 Relay access denied")]
)
def test_a_server_that_needs_a_login_fails_the_test_in_its_own_words(app, mail, step, reply):
    mail.on[step] = reply
    with pytest.raises(UserError, match=f"without a login.*{reply}"):
        check_connection(mail_server())
    assert mail.received == []


@pytest.mark.parametrize("reply", [None, "556 5.1.10 Domain example.com does not accept mail"])
def test_a_server_that_needs_no_login_passes_and_gets_no_message(app, mail, reply):
    mail.on["RCPT"] = reply
    check_connection(mail_server())
    assert (mail.connections, mail.received) == (1, [])
