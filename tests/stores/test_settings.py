import pytest

from pm.stores.settings import DEFINITIONS, settings
from tests.support.builders import make_store, set_settings

pytestmark = [pytest.mark.usefixtures("app"), pytest.mark.one_database]
NUMBERS = {
    "max_attempts": (3, 2, 20),
    "retry_delay": (300, 1, 86_400),
    "log_retention_days": (90, 0, 3_650),
    "order_retention_days": (3_653, 0, 36_525),
    "proof_retention_days": (3_653, 0, 36_525),
    "batch_size": (100, 1, 100_000),
    "smtp_connections": (2, 1, 64),
}


def test_a_store_has_its_own_value_else_the_global_one_else_the_default():
    store = make_store()
    set_settings(max_attempts=5, retry_delay=10)
    set_settings(store, max_attempts=7)
    chosen = settings(store.id)
    assert (chosen.max_attempts, chosen.retry_delay, chosen.log_retention_days) == (7, 10, 90)
    assert settings().max_attempts == 5


@pytest.mark.parametrize("key", NUMBERS)
def test_a_number_is_clamped_and_nonsense_reads_as_the_default(key):
    default, least, most = NUMBERS[key]
    for text, value in {"-5": least, "9" * 30: most, "lots": default, "1e3": default, "2.5": default}.items():
        set_settings(**{key: text})
        assert getattr(settings(), key) == value


def test_nonsense_in_a_switch_or_an_address_reads_as_the_default():
    set_settings(enabled="perhaps", test_mode="perhaps", sender_email="nobody")
    assert (settings().enabled, settings().test_mode, settings().sender_email) == (True, False, None)


def test_the_pace_the_connections_and_the_hold_are_global():
    assert {"batch_size", "smtp_connections", "hold_during_outage"} <= {
        key for key, definition in DEFINITIONS.items() if not definition.by_store
    }
