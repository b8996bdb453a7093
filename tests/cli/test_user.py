import pytest
from click.testing import CliRunner

from pm.accounts.sessions import find_session, open_session
from pm.accounts.sign_in import authenticate
from pm.cli.user import user
from pm.errors import UserError
from tests.support.admin import PASSWORD, make_user


def run(*arguments, typed=None):
    return CliRunner().invoke(user, arguments, input=typed, catch_exceptions=False)


def test_an_added_user_is_listed_and_can_sign_in(app):
    run("add", "Ann@example.com", "--role", "support", "--password-stdin", typed=" pässword \r\n")
    assert run("list").stdout == "ann@example.com\tsupport\tactive\n"
    assert authenticate("ann@example.com", " pa\u0308ssword ", "")


@pytest.mark.one_database
def test_an_unknown_role_is_answered_with_the_known_ones(app):
    with pytest.raises(UserError, match="Use one of: admin, editor, ops, support"):
        run("add", "ann@example.com", "--role", "boss", "--password-stdin", typed=PASSWORD)


def test_a_reset_lets_a_locked_out_user_in_and_ends_their_sessions(app):
    token = open_session(make_user(email="ann@example.com"))
    for _ in range(5):
        authenticate("ann@example.com", "wrong", "")
    run("reset", "ann@example.com", typed="a new password\na new password\n")
    assert authenticate("ann@example.com", "a new password", "")
    assert not find_session(token)
