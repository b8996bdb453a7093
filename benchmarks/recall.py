"""The page that follows a recall, after a year of it."""

from functools import partial

from sqlalchemy import text

from benchmarks.figures import Figure, in_turns, seconds_for
from benchmarks.filling import filling
from benchmarks.installation import installation
from pm.extensions.database import connection
from pm.recalls.counting import catch_up
from tests.support.admin import AdminClient, make_user
from tests.support.builders import make_rule

_FILL = (
    """INSERT INTO orders (
        source_id, store_id, external_id, number, state, loaded, email, first_name, last_name, attributes,
        placed_at, stored_at, number_key, email_key, name_key, last_name_key
    )
    SELECT 1, 1, n::text, n::text, 'open', true, email, 'Ann', 'Lee', '{}', now(), now(),
        n::text, email, 'ann lee', 'lee'
    FROM generate_series(1, :buyers) AS n, concat('buyer', n, '@example.com') AS email""",
    """INSERT INTO emails (
        rule_id, store_id, rule_name, order_id, bulk, items, recipient, recipient_key, corrected, forced, status,
        attempts, created_at, scheduled_at, sent_at, finished_at, expired_leases, recount
    )
    SELECT :rule, 1, 'recall', id, true, '[]', email, email, false, false, 'sent', 1,
        now(), now(), now(), now(), 0, false
    FROM orders""",
    """INSERT INTO recall_buyers (
        recall_id, store_id, order_id, emails, reach, email_id, reminders, choice, units, units_corrected, changed_at
    )
    SELECT :rule, 1, order_id, json_build_object(id, 'delivered'), 'delivered', id, '[]', 'repair', 1, 1, now()
    FROM emails""",
    """INSERT INTO recall_days (recall_id, day, figure, buyers, units)
    SELECT :rule, current_date - (id % 365)::int, figure, count(*), sum(units)
    FROM recall_buyers,
        unnest(ARRAY['affected', 'told', 'delivered', 'answered', 'chose:repair', 'corrected']) AS figure
    GROUP BY 2, 3""",
)


def recall(postgresql, few=1_000, many=100_000):
    with installation(postgresql) as small:
        small_page = _page(small, few)
        with installation(postgresql) as large:
            times = in_turns(_page(large, many), small_page, rounds=25)
    basis = "{:.0f} and {:.0f} ms, after 365 days".format(*(1000 * each for each in times))
    yield Figure(f"A recall's page, for {many:,} buyers against {few:,}", times[0] / times[1], "×", basis, at_most=2)


def _page(site, buyers):
    """Returns a function that times the page."""
    rule_id = make_rule("recall", choices=["repair"]).id
    catch_up(rule_id)
    with filling("orders", "emails", "recall_buyers", "recall_days"):
        for statement in _FILL:
            connection().execute(text(statement), {"rule": rule_id, "buyers": buyers})
    admin = AdminClient(site.app, site.app.response_class).sign_in(make_user())
    assert f"{buyers:,} buyers" in admin.get(f"/recalls/{rule_id}").words
    return partial(seconds_for, partial(admin.get, f"/recalls/{rule_id}"))
