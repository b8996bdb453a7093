import os
import time
from datetime import UTC, timedelta

import pytest
import redis
import time_machine
from rq import SimpleWorker

from pm import clock
from pm.jobs import standalone, tasks
from pm.jobs.scheduler import Scheduler
from pm.upkeep.job_runs import last_runs
from tests.support.builders import make_rule, placed, report

pytestmark = pytest.mark.one_database


@pytest.fixture
def scheduler(app, redis_server):
    return Scheduler(redis.Redis.from_url(redis_server.url))


@pytest.fixture
def server_in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "TZ", "Asia/Tokyo")
        time.tzset()
        yield
    time.tzset()


def schedule(scheduler):
    return {job.func_name: at.replace(tzinfo=UTC) for job, at in scheduler.get_jobs(with_times=True)}


def work(scheduler):
    SimpleWorker([scheduler.sends, scheduler.chores], connection=scheduler.connection).work(burst=True)


@pytest.mark.usefixtures("server_in_tokyo")
def test_sending_is_scheduled_each_minute_and_pruning_at_a_quarter_to_three_server_time(scheduler):
    scheduler.tick()
    assert schedule(scheduler)["pm.jobs.tasks.send"] <= clock.now() + timedelta(minutes=1)
    assert f"{schedule(scheduler)['pm.jobs.tasks.prune']:%H:%M}" == "17:45"


def test_the_schedule_comes_back_after_redis_was_emptied(scheduler):
    scheduler.tick()
    scheduler.connection.flushall()
    scheduler.tick()
    assert set(schedule(scheduler)) == {"pm.jobs.tasks.send", "pm.jobs.tasks.prune"}


def test_without_a_worker_jobs_do_not_pile_up_and_a_worker_then_runs_both(scheduler, mail):
    make_rule()
    report(placed())
    for days in range(4):
        with time_machine.travel(clock.now() + timedelta(days=days)):
            scheduler.tick()
    assert scheduler.sends.count <= 2
    assert scheduler.chores.job_ids.count("prune-daily") == 1
    work(scheduler)
    assert (len(mail.received), {"send", "prune"} <= set(last_runs())) == (1, True)


def test_a_job_is_queued_as_soon_as_an_email_is_due_and_none_for_a_single_email(scheduler, mail):
    with time_machine.travel("2026-12-01T10:00:01Z", tick=False):
        make_rule()
        scheduler.tick()
        assert scheduler.sends.count == 0
        report(*(placed(id) for id in "123"))
        scheduler.tick()
        assert [job.args for job in scheduler.sends.jobs] == [()]


def test_a_failed_job_shows_nothing_of_a_buyer(scheduler, monkeypatch):
    monkeypatch.setattr(tasks, "send_due", lambda *_, address="ann@example.com", **__: {}[address])
    tasks.enqueue(scheduler.sends, tasks.send)
    (job,) = scheduler.sends.jobs
    work(scheduler)
    assert "JobFailed: KeyError" in job.latest_result().exc_string
    assert "ann@" not in job.latest_result().exc_string


def test_without_redis_the_same_jobs_run_from_a_loop(mail):
    make_rule()
    report(placed())
    standalone.send_tick()
    standalone.chore_tick()
    assert (len(mail.received), {"send", "prune"} <= set(last_runs())) == (1, True)
