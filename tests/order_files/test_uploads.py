import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from pm.extensions.database import db
from pm.jobs.background_tasks import loads as task
from pm.order_files import uploads
from pm.order_files.models import Load, LoadPart
from tests.support.builders import ago, make_source
from tests.support.order_files import ORDERS, many_orders, stored_orders


@pytest.fixture
def upload(app, monkeypatch):
    monkeypatch.setattr(uploads, "PART_BYTES", 100)
    monkeypatch.setattr("pm.order_files.checking.BATCH_ORDERS", 4)
    source = make_source()
    return lambda text: uploads.keep_upload(source.id, "orders.csv", io.BytesIO(text.encode()))


def work():
    """As the scheduler and a worker would."""
    db.session.commit()
    while due := task.due():
        task.step(due[0])
        db.session.commit()
        for thread in task.checks:
            thread.join()


def started(load):
    work()
    assert uploads.start(load)
    db.session.commit()
    return load


def parts():
    return db.session.scalar(select(func.count()).select_from(LoadPart))


def let_time_pass():
    db.session.execute(update(Load).where(Load.due_at.is_not(None)).values(due_at=ago(seconds=1)))


def test_a_worker_checks_the_file_waits_for_the_admin_loads_it_and_keeps_nothing_of_it(upload):
    load = upload(many_orders(10))
    work()
    assert (load.state, load.orders, stored_orders()) == ("ready", 10, [])
    uploads.start(load)
    work()
    assert (load.state, load.percent, load.orders_new, load.findings, parts()) == ("done", 100, 10, None, 0)
    assert [len(order.lines) for order in stored_orders()] == [2] * 10


def test_a_load_goes_on_from_its_cursor_after_a_step_has_failed(upload, monkeypatch):
    load = started(upload(many_orders(10)))
    uploads.load_for(load.id, seconds=0)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(uploads, "load_batch", lambda *_: 1 / 0)
        task.step(load.id)
    db.session.rollback()
    assert (load.state, load.percent, len(stored_orders())) == ("loading", 40, 4)
    work()
    assert (load.state, load.orders_new, load.orders_held) == ("done", 10, 0)


def test_a_check_whose_worker_died_is_taken_up_once_its_lease_has_run_out(upload):
    load = upload(ORDERS)
    assert (uploads.claim_check(load.id), uploads.claim_check(load.id), task.due()) == (True, False, [])
    let_time_pass()
    work()
    assert load.state == "ready"


def test_workers_that_check_and_load_at_once_count_each_order_once(app, upload):
    def at_once(function, *arguments):
        def run(_):
            with app.app_context():
                function(*arguments)

        db.session.commit()
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(run, range(3)))

    load = upload(many_orders(30))
    at_once(uploads.check, load.id)
    at_once(uploads.load_for, started(load).id, 60)
    assert (load.state, load.orders_new, load.orders_held, parts()) == ("done", 30, 0, 0)
    assert len(stored_orders()) == 30


def test_a_file_that_nobody_loads_is_discarded_after_a_day(upload):
    waiting, asked = upload(ORDERS), upload("order,email,sku,date\n1,a@example.com,A,01/02/2026")
    work()
    assert (waiting.state, asked.state, parts() > 0) == ("ready", "refused", True)
    let_time_pass()
    work()
    assert (waiting.state, asked.state, asked.findings, parts()) == ("discarded", "discarded", None, 0)


def test_a_load_that_is_stopped_keeps_its_orders_and_one_discarded_while_checked_leaves_nothing(upload):
    loading = started(upload(many_orders(10)))
    uploads.load_for(loading.id, seconds=0)
    checking = upload(ORDERS)
    assert uploads.discard(loading.id)
    assert uploads.discard(checking.id)
    uploads.check(checking.id)
    work()
    assert (checking.state, checking.findings, len(stored_orders()), parts()) == ("discarded", None, 4, 0)


@pytest.mark.one_database
def test_a_fault_in_the_check_ends_it_and_is_not_tried_for_ever(upload, monkeypatch, caplog):
    monkeypatch.setattr("pm.order_files.checking.find_orders", lambda *_: 1 / 0)
    load = upload(ORDERS)
    work()
    assert (load.state, "ZeroDivisionError" in caplog.text) == ("refused", True)


def test_a_buyer_is_found_in_waiting_files_and_erased_with_them(upload):
    theirs, others, unread = upload(ORDERS), upload(many_orders(2)), upload(ORDERS + "3,Jörg Müller,A")
    work()
    (found,) = uploads.uploads_mentioning("Joerg@example.com")
    assert (found["file"], found["order"]["number"]) == ("orders.csv", "1002")
    assert uploads.erase_uploads("Joerg@example.com") == 2
    db.session.commit()
    assert [(load.state, bool(load.findings)) for load in (theirs, others, unread)] == [
        ("discarded", False),
        ("ready", True),
        ("discarded", False),
    ]
