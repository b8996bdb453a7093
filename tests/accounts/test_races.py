from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from sqlalchemy import func, select

from pm.accounts.actions import add_first_admin, change_user, save_role
from pm.accounts.models import User
from pm.accounts.sign_in import TRIES_FOR_PAIR, authenticate
from pm.errors import UserError
from pm.extensions.database import db
from tests.support.admin import PASSWORD, make_user


def successes(app, *actions):
    """Runs them at the same moment, each in a transaction of its own."""
    db.session.commit()
    start = Barrier(len(actions))

    def run(action):
        with app.app_context():
            db.session.connection()
            start.wait()
            try:
                action()
            except UserError:
                return False
            db.session.commit()
            return True

    with ThreadPoolExecutor(len(actions)) as pool:
        return sum(pool.map(run, actions))


def test_of_two_changes_that_together_leave_no_admin_one_is_refused(app):
    first, second = make_user().id, make_user(permissions=["users"]).id

    def disable_first():
        user = db.session.get(User, first)
        change_user(user, user.email, user.role, active=False)

    assert successes(app, disable_first, lambda: save_role(db.session.get(User, second).role, "clerk", [])) == 1


def test_the_first_admins_link_works_once_even_at_the_same_moment(app):
    successes(app, *(lambda name=name: add_first_admin(f"{name}@example.com", PASSWORD) for name in "abc"))
    assert db.session.scalar(select(func.count(User.id))) == 1


def test_guesses_that_arrive_together_do_not_pass_the_limit(app):
    assert successes(app, *[lambda: authenticate("ann@example.com", "wrong", "192.0.2.1")] * 8) == TRIES_FOR_PAIR
