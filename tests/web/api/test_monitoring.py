import pytest
from prometheus_client.parser import text_string_to_metric_families

from pm import clock
from pm.app import create_app
from pm.extensions.database import db
from pm.jobs import tasks
from tests.support.application import Client
from tests.support.builders import ago, change_emails, event, make_rule, placed, report, set_settings, shipped
from tests.support.servers import free_port

TOKEN = {"Authorization": "Bearer a=token"}


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics", headers=TOKEN).text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_a_migrated_database_is_ready_without_redis_or_a_mail_server(client):
    assert client.get("/readyz").json == {"status": "ok"}


def test_a_database_without_its_migrations_is_reached_but_not_ready(tmp_path):
    client = create_app({"PM_DATA_DIR": str(tmp_path)}).test_client()
    assert client.get("/healthz").status_code == 200
    response = client.get("/readyz")
    assert (response.status_code, "pm migrate" in response.json["detail"]) == (503, True)


def test_a_database_that_is_down_is_not_ready_and_gives_no_metrics():
    url = f"postgresql://pm:hunter2@127.0.0.1:{free_port()}/pm"
    client = create_app(
        {"DATABASE_URL": url, "SECRET_KEY": "the key for the tests", "PM_METRICS_TOKEN": "a=token"}
    ).test_client()
    for response in (client.get("/healthz"), client.get("/readyz"), client.get("/metrics", headers=TOKEN)):
        assert (response.status_code, "hunter2" in response.text) == (503, False)


@pytest.mark.one_database
def test_metrics_are_off_without_a_token_and_refuse_a_wrong_one(client, configure):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    configure(metrics_token="a=token")
    for header in ("", "Bearer", "Bearer wröng", "Basic a=token"):
        assert client.get("/metrics", headers={"Authorization": header}).status_code == 401
    assert client.get("/metrics", headers=TOKEN).mimetype == "text/plain"


def test_a_process_that_did_none_of_the_work_reports_all_of_it(mail, applications, database):
    make_rule()
    make_rule("later", "LATE", delay_minutes=60)
    report(placed("1"), placed("1"), placed("2"), placed("3", email="nonsense"), shipped("unknown"))
    report(placed("4"), event("order.cancelled", "4"))
    tasks.send()
    report(placed("5"))
    change_emails(scheduled_at=ago(minutes=10))
    report(placed("6", "LATE"))
    set_settings(test_mode="on")

    other = create_app(applications[database].variables | {"PM_METRICS_TOKEN": "a=token"})
    metrics = scrape(Client(other, other.response_class))
    with other.app_context():
        db.engine.dispose()

    assert [metrics["pm_queue_emails", state] for state in ("due", "later")] == [1, 1]
    assert 600 <= metrics["pm_queue_oldest_due_seconds",] < 900
    assert [metrics["pm_emails_last_hour", status] for status in ("sent", "failed", "cancelled")] == [2, 1, 1]
    assert (metrics["pm_events_last_hour", "shop"], metrics["pm_events_waiting",]) == (8, 1)
    assert metrics["pm_job_last_run_timestamp_seconds", "send"] == pytest.approx(clock.now().timestamp(), abs=300)
    assert (metrics["pm_banners", "test_mode"], metrics["pm_banners", "worker"]) == (1, 0)
