from sqlalchemy import func, select

from benchmarks.stored_orders import TYPICAL_PATTERNS, fill_with_orders
from pm.app import create_app
from pm.extensions.database import db
from pm.extensions.schema import migrate
from pm.orders.models import OrderLine
from pm.reports.backtest import backtest
from pm.rules.search import RuleSearch
from tests.support.builders import make_rule, make_source


def test_the_benchmarks_orders_are_as_many_as_asked_for_and_read_like_real_ones(postgresql, tmp_path):
    variables = {
        "PM_DATA_DIR": str(tmp_path),
        "SECRET_KEY": "the key for the tests",
        "DATABASE_URL": postgresql.new_database(),
    }
    with create_app(variables).app_context():
        migrate()
        source, rule = make_source(), make_rule(skus=TYPICAL_PATTERNS, trigger="shipment.created")
        orders = fill_with_orders(1_001, source.id, source.store_id)
        assert db.session.scalar(select(func.count()).select_from(OrderLine)) == 1_001
        result = backtest(rule)
        assert result.orders + result.awaiting_trigger == len(
            list(RuleSearch(rule.conditions).among(range(orders + 1)))
        )
        assert 15 < result.orders < 50
