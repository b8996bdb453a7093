"""The clock is put back two hours, or summer time ends."""

import os
import time
from datetime import UTC, timedelta

import pytest
import redis
import time_machine

from pm import clock
from pm.extensions.database import database_time, db
from pm.health.job_runs import last_runs
from pm.intake.polling import schedule
from pm.intake.polling.models import Purpose
from pm.jobs import clock_steps, standalone, tasks
from pm.jobs.clock_steps import follow_clock
from pm.jobs.scheduler import SEND_JOB, Scheduler
from pm.outbox.protocol.claiming import claim
from pm.sending.commit_queue import committed
from tests.support.builders import change_emails, emails, make_rule, placed, report, set_settings, the_email
from tests.support.shop_apis import Magento, poll

pytestmark = pytest.mark.filterwarnings("ignore:Version 0.22.0. of crontab")
sqlite = pytest.mark.one_database  # a test cannot move PostgreSQL's clock
STEP = timedelta(hours=-2)


@pytest.fixture
def wall(app):
    with time_machine.travel(clock.now(), tick=False) as traveller:
        follow_clock()
        yield traveller


@pytest.fixture
def scheduler(app, redis_server):
    return Scheduler(redis.Redis.from_url(redis_server.url))


def tick_after(wall, step):
    wall.shift(step)
    standalone.send_tick()


def seconds_to_the_minute_job(scheduler):
    at = {job.id: at for job, at in scheduler.get_jobs(with_times=True)}[SEND_JOB]
    return (at.replace(tzinfo=UTC) - clock.now()).total_seconds()


@sqlite
def test_what_the_pace_held_back_goes_on_at_the_same_pace(mail, wall):
    set_settings(batch_size=2)
    make_rule()
    report(*(placed(id) for id in "12345"))
    sent = [tick_after(wall, step) or len(mail.received) for step in (0, STEP, 61, 61)]
    assert sent == [2, 2, 4, 5]
    assert set(last_runs()) == {"send"}


@sqlite
def test_a_delay_that_was_over_stays_over_and_one_that_was_not_is_kept(mail, wall):
    soon = make_rule("soon", delay_minutes=5).id
    make_rule("late", delay_minutes=60)
    report(placed())
    wall.shift(301)
    follow_clock()
    wall.shift(STEP)
    report(placed("queued-since"))
    standalone.send_tick()
    sent = [(email.order.external_id, email.rule_id) for email in emails() if email.status == "sent"]
    assert sent == [("1001", soon)]


@sqlite
def test_a_retry_and_an_outage_do_not_wait_two_hours(mail, wall):
    set_settings(hold_during_outage="on")
    make_rule()
    report(placed())
    mail.on["RCPT"] = "550 5.7.1 not now"
    standalone.send_tick()
    mail.on = {"MAIL": "530 5.7.0 log in first"}
    tick_after(wall, 301)
    mail.on.clear()
    tick_after(wall, STEP)
    tick_after(wall, 120)
    assert (the_email().status, the_email().attempts) == ("sent", 2)


@sqlite
def test_a_lease_neither_ends_nor_grows(mail, wall):
    make_rule()
    report(placed())
    committed(lambda: claim(1, idle=True))
    sent = [tick_after(wall, step) or len(mail.received) for step in (STEP, 119, 2)]
    assert sent == [0, 0, 1]


@sqlite
def test_polls_go_on(wall):
    with Magento() as shop:
        shop.connect()
        poll()
        assert schedule.due(Purpose.CHANGES) == []
        tick_after(wall, STEP)
        assert len(schedule.due(Purpose.CHANGES)) == 1


def test_a_step_is_told_by_the_databases_clock(mail, monkeypatch):
    make_rule()
    report(placed())
    with monkeypatch.context() as ahead:
        ahead.setattr(clock_steps, "database_time", lambda: database_time() - STEP)
        follow_clock()
    change_emails(created_at=clock.now() - STEP, scheduled_at=clock.now() - STEP)
    db.session.commit()
    standalone.send_tick()
    assert the_email().status == "sent"


@sqlite
def test_the_scheduler_keeps_the_minute_and_its_locks_do_not_grow(scheduler, mail, wall):
    scheduler.tick()
    make_rule()
    report(placed())
    wall.shift(STEP)
    scheduler.tick()
    assert [job.func for job in scheduler.sends.jobs] == [tasks.send]
    assert 0 < seconds_to_the_minute_job(scheduler) <= 60
    scheduler.connection.set(scheduler.scheduler_lock_key, 1, ex=7200)
    scheduler.tick()
    assert 0 < scheduler.connection.ttl(scheduler.scheduler_lock_key) <= 10


@sqlite
def test_the_minute_job_keeps_its_minute_when_summer_time_ends(scheduler):
    with pytest.MonkeyPatch.context() as patch, time_machine.travel(1792889910, tick=False) as wall:
        patch.setitem(os.environ, "TZ", "Europe/Berlin")  # where that is 02:58:30, for the first time
        time.tzset()
        waits = [(scheduler.tick(), seconds_to_the_minute_job(scheduler), wall.shift(60))[1] for _ in range(4)]
        assert time.strftime("%H:%M %Z", time.localtime()) == "02:02 CET"
    time.tzset()
    assert waits == [60] * 4
