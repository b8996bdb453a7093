import os
import time
from datetime import UTC, timedelta
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import redis
import time_machine

from pm import clock
from pm.health.job_runs import last_runs
from pm.jobs import standalone, tasks
from pm.jobs.scheduler import SCHEDULE_SECONDS, TICK_SECONDS, Scheduler, run_scheduler
from pm.jobs.signals import on_termination
from pm.jobs.worker import Worker
from pm.retention import pruning
from pm.sending import smtp_session
from tests.support.builders import ago, change_emails, emails, make_rule, placed, report

pytestmark = [pytest.mark.one_database, pytest.mark.filterwarnings("ignore:Version 0.22.0. of crontab")]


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


def work(scheduler, jobs=None):
    with on_termination(Mock()):  # gives the test run its own handlers back
        Worker([scheduler.sends, scheduler.background_tasks], connection=scheduler.connection).work(
            burst=True, max_jobs=jobs
        )


@pytest.mark.usefixtures("server_in_tokyo")
def test_sending_is_scheduled_each_minute_and_pruning_at_a_quarter_to_three_server_time(scheduler):
    scheduler.tick()
    assert schedule(scheduler)["pm.jobs.tasks.send"] <= clock.now() + timedelta(minutes=1)
    assert f"{schedule(scheduler)['pm.jobs.tasks.prune']:%H:%M}" == "17:45"


def test_the_schedule_comes_back_after_redis_was_emptied(scheduler):
    scheduler.tick()
    scheduler.connection.flushall()
    with time_machine.travel(clock.now() + timedelta(seconds=SCHEDULE_SECONDS)):
        scheduler.tick()
    assert set(schedule(scheduler)) == {"pm.jobs.tasks.send", "pm.jobs.tasks.prune"}


def test_idle_ticks_cost_under_20_redis_commands_a_minute_and_the_next_one_sees_a_new_email(scheduler, mail):
    with time_machine.travel("2026-12-01T10:00:01Z", tick=False) as wall:
        make_rule()
        scheduler.tick()
        scheduler.connection.config_resetstat()
        for _ in range(int(60 / TICK_SECONDS)):
            wall.shift(TICK_SECONDS)
            scheduler.tick()
        assert scheduler.connection.info("stats")["total_commands_processed"] < 20
        scheduler.connection.flushall()
        report(placed())
        scheduler.tick()
        assert scheduler.sends.count == 1


def test_without_a_worker_jobs_do_not_pile_up_and_a_worker_then_runs_both(scheduler, mail):
    make_rule()
    report(placed())
    for days in range(4):
        with time_machine.travel(clock.now() + timedelta(days=days)):
            scheduler.tick()
    assert scheduler.sends.count <= 2
    assert scheduler.background_tasks.job_ids.count("prune-daily") == 1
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


def test_a_send_job_has_time_for_a_last_message_whose_answer_takes_ten_minutes(scheduler):
    tasks.enqueue(scheduler.sends, tasks.send)
    assert (
        scheduler.sends.jobs[0].timeout
        > tasks.SEND_SECONDS + smtp_session.MESSAGE_SECONDS + smtp_session.ANSWER_SECONDS
    )
    assert smtp_session.ANSWER_SECONDS >= 600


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
    standalone.task_tick()
    assert (len(mail.received), {"send", "prune"} <= set(last_runs())) == (1, True)


def test_a_backlog_of_mail_does_not_keep_a_lone_worker_from_its_chores(scheduler):
    for _ in range(3):
        tasks.enqueue(scheduler.sends, tasks.send)
    tasks.enqueue(scheduler.background_tasks, tasks.prune)
    work(scheduler, jobs=2)
    assert (scheduler.sends.count, scheduler.background_tasks.count) == (2, 0)


def test_a_slow_prune_goes_on_in_further_jobs_and_ends_when_nothing_is_left(scheduler, monkeypatch):
    monkeypatch.setattr(tasks, "PRUNE_SECONDS", 0)
    make_rule()
    report(placed())
    change_emails(status="sent", finished_at=ago(days=100))
    tasks.enqueue(scheduler.background_tasks, tasks.prune)
    work(scheduler, jobs=1)
    assert (emails(), scheduler.background_tasks.count) == ([], 1)
    work(scheduler, jobs=1)
    assert scheduler.background_tasks.count == 0


def test_no_error_ends_the_scheduler(app, configure, redis_server, monkeypatch, caplog):
    configure(redis_url=redis_server.url)
    monkeypatch.setattr(Scheduler, "tick", Mock(side_effect=[KeyError("odd"), None]))
    monkeypatch.setattr("pm.jobs.scheduler.stopping", Mock(is_set=Mock(side_effect=[False, False, True])))
    with on_termination(Mock()):
        run_scheduler()
    assert ("scheduler" in last_runs(), "KeyError" in caplog.text) == (True, True)


def test_without_redis_a_job_that_fails_rests_and_keeps_no_other_waiting(app, monkeypatch):
    task = SimpleNamespace(due=lambda: [1, 2], step=Mock(side_effect=lambda row: 1 / (row - 1)))
    monkeypatch.setattr(standalone, "_resting_until", {})
    monkeypatch.setattr(pruning, "prune", Mock(side_effect=KeyError))
    for module in (standalone, tasks):
        monkeypatch.setattr(module, "BACKGROUND_TASKS", {"odd": task})
    standalone.task_tick()
    standalone.task_tick()
    assert (pruning.prune.call_count, [call.args[0] for call in task.step.call_args_list]) == (1, [1, 2, 2])
