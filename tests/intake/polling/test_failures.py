import pytest
from sqlalchemy import select
from werkzeug import Response

from pm import clock
from pm.extensions.database import db
from pm.intake.polling import client, schedule
from pm.intake.polling.models import Purpose
from pm.intake.source_health import source_problems
from pm.stores.models import Source
from pm.stores.sources import set_api_url
from tests.support.shop_apis import OAUTH, Magento, poll, the_poll
from tests.support.shops import magento_order, orders

pytestmark = pytest.mark.one_database


@pytest.fixture
def shop(app):
    with Magento() as api:
        api.connect()
        api.orders.append(magento_order())
        yield api


def pause():
    return round((the_poll().due_at - clock.now()).total_seconds() / 5) * 5


def test_failures_back_off_raise_a_banner_and_lose_nothing(shop):
    shop.before = lambda request: Response(status=503)
    seen = [(poll(), pause(), len(source_problems()))[1:] for _ in range(8)]
    assert seen == [(15, 0), (30, 0), (60, 1), (120, 1), (240, 1), (480, 1), (900, 1), (900, 1)]
    assert "HTTP 503" in source_problems()[0].message
    shop.before = lambda request: None
    poll()
    assert (len(orders()), source_problems()) == (1, [])


def test_a_shop_that_asks_for_a_pause_gets_it(shop):
    shop.before = lambda request: Response(status=429, headers={"Retry-After": "300"})
    poll()
    assert pause() == 300


def test_a_redirect_is_not_followed(shop):
    with Magento() as elsewhere:
        shop.before = lambda request: Response(status=301, headers={"Location": f"{elsewhere.url}/new?a=b"})
        poll()
    assert (elsewhere.requests, the_poll().error.endswith(f"{elsewhere.url}/new")) == ([], True)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"status": 401}, "refused the credentials"),
        ({"status": 404}, "Check the shop's address"),
        ({"response": "<html>Welcome</html>"}, "Check the shop's address"),
        ({"response": "{}"}, "Check the shop's address"),
        ({"response": "[" * 5000}, "Check the shop's address"),
    ],
)
def test_a_bad_reply_is_named_and_no_secret_is_logged(shop, caplog, reply, reason):
    shop.before = lambda request: Response(**reply)
    poll()
    assert reason in the_poll().error
    assert OAUTH["consumer_secret"] not in caplog.text + the_poll().error


@pytest.mark.parametrize(
    ("limit", "value", "reason"),
    [("MAX_REPLY_BYTES", 10_000, "larger than the limit"), ("TIMEOUT_SECONDS", 0.05, "took too long")],
)
def test_a_reply_that_never_ends_is_cut_off(shop, monkeypatch, limit, value, reason):
    monkeypatch.setattr(client, limit, value)
    shop.before = lambda request: Response(iter(lambda: b" " * 10, None))
    poll()
    assert reason in the_poll().error


def test_a_shop_that_hangs_up_counts_as_unreachable(shop):
    shop.before = lambda request: Response(iter([b"{"]), headers={"Content-Length": "9", "Connection": "close"})
    poll()
    assert "could not be reached" in the_poll().error


def test_changing_the_host_clears_the_credentials_and_a_new_path_does_not(shop):
    source = db.session.scalars(select(Source)).one()
    set_api_url(source, f"{shop.url}/store")
    assert source.credentials() == OAUTH
    with Magento() as elsewhere:
        set_api_url(source, elsewhere.url)
        poll()
    assert (source.credentials(), elsewhere.requests) == ({}, [])


def test_a_second_worker_leaves_a_claimed_poll_alone(app, shop):
    source_id = db.session.scalars(select(Source.id)).one()

    def second_worker(_request):
        shop.before = lambda request: None
        with app.app_context():
            schedule.step(source_id, Purpose.CHANGES)
        assert len(shop.requests) == 1

    shop.before = second_worker
    poll()
    assert (len(orders()), the_poll().error) == (1, None)


def test_the_demo_contacts_no_shop(shop, configure):
    configure(demo_token="a token")
    poll()
    assert (shop.requests, the_poll().error) == ([], "The demo contacts no shop")
