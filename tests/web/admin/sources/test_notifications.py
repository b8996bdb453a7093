import pytest

from pm.intake.platforms import magento
from pm.intake.source_health import source_problems
from tests.support.admin import rows_of
from tests.support.builders import make_rule, the_email
from tests.support.shops import connect, deliver, magento_order, notifications


@pytest.fixture
def path(client):
    """Of the notifications of a source whose first order was read, and whose second was not."""
    make_rule()
    source_id = connect("magento").id
    deliver(client, "magento", "order", magento_order(1, items=[]))
    deliver(client, "magento", "order", magento_order(2, created_at="26.12.2126", note="</textarea><b>"))
    return f"/sources/{source_id}/deliveries"


def test_the_list_says_what_became_of_each_and_filters_by_outcome(admin, client, path):
    deliver(client, "magento", "order", magento_order(3))
    assert [row[2:4] for row in rows_of(admin.get(path))] == [
        ["000000003", "Stored"],
        ["2", "Unreadable"],
        ["000000001", "Stored"],
    ]
    assert rows_of(admin.get(path))[0][4] == "Email queued for: solvents"
    assert len(rows_of(admin.get(f"{path}?outcome=unreadable"))) == 1


@pytest.mark.one_database
def test_a_kept_payload_is_shown_as_text_and_only_with_the_log_permission(admin, sign_in, path):
    stored, kept = (f"{path}/{each.id}" for each in notifications())
    assert "</textarea><b>" in admin.get(kept).html.css_first("#payload").text()
    assert admin.get(stored).status_code == 404
    without_log = sign_in(permissions=["config"])
    assert (without_log.get(kept).status_code, "Replay" in without_log.get(path).words) == (403, False)


def test_a_replay_sends_the_email_once_the_payload_can_be_read(admin, path, monkeypatch):
    ids = [each.id for each in notifications()]
    assert "could now be read: 0 of 2" in admin.submit(f"{path}/replay", ids=ids).words

    read = magento.events  # as an upgrade would, teach the reader this shop's dates
    monkeypatch.setattr(magento, "events", lambda *given: read(*given[:2], given[2] | {"created_at": "2126-12-26"}))
    assert "could now be read: 1 of 1" in admin.submit(f"{path}/replay", ids=ids[1]).words
    assert (the_email().status, notifications()[1].payload, source_problems()) == ("pending", None, [])
    assert "replayed a delivery" in admin.get("/audit").words


@pytest.mark.one_database
def test_discarding_asks_first_and_ends_the_warning(admin, path):
    ids = [each.id for each in notifications()]
    assert ("cannot be undone" in admin.submit(f"{path}/discard", ids=ids).words, len(source_problems())) == (True, 1)
    assert "1 notification is discarded" in admin.submit(f"{path}/discard", ids=ids, confirmed="yes").words
    assert ([(each.outcome, each.payload) for each in notifications()], source_problems()) == (
        [("stored", None), ("discarded", None)],
        [],
    )
