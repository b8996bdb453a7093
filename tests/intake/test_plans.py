"""PostgreSQL takes a source that its statistics do not know for a rare one, however many orders it has by now."""

import pytest
from sqlalchemy import text

from pm.extensions.database import db
from pm.intake.events import take_events
from pm.orders.schema import Event
from tests.support.builders import make_source, placed, report
from tests.support.plans import queries_of, work_of

ORDERS = 1_500


@pytest.mark.one_database("postgresql")
def test_a_new_sources_events_do_not_read_all_its_earlier_orders(app):
    def take(numbers):
        take_events(newcomer, [Event.model_validate(placed(f"new-{number}")) for number in numbers])

    report(*(placed(str(number)) for number in range(ORDERS)))
    newcomer = make_source("newcomer")
    db.session.execute(text("ANALYZE orders, order_events"))
    take(range(ORDERS))
    with queries_of("order") as queries:
        take(range(ORDERS, ORDERS + 5))
    assert max(work_of(*query) for query in queries) < ORDERS / 10
