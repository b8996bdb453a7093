import pytest
from playwright.sync_api import expect
from redis import Redis
from rq import Queue, Worker
from rq.job import JobStatus

from tests.support.admin import rows_of
from tests.support.browser import PHONE, check_accessibility

pytestmark = pytest.mark.one_database


@pytest.fixture
def queue(redis_server, configure):
    """With two failed jobs, on a Redis that has a password."""
    Redis.from_url(redis_server.url).config_set("requirepass", "open-sesame")
    configure(redis_url=(url := f"{redis_server.url}?password=open-sesame"))
    queue = Queue(connection=Redis.from_url(url))
    for name in ("first", "second"):
        job = queue.enqueue("math.sqrt", -1, job_id=name)
        queue.remove(job)
        job.set_status(JobStatus.FAILED)
        queue.failed_job_registry.add(job, exc_string="ValueError: math domain error")
    return queue


def test_without_redis_the_page_says_how_to_add_it(admin):
    for path in ("/rq", "/rq/", "/rq/0/view/workers"):
        assert "set REDIS_URL" in admin.get(path, follow_redirects=True).words


def test_a_redis_that_is_down_is_named_as_the_cause(admin, queue, redis_server):
    redis_server.stop()
    response = admin.get("/rq/")
    assert response.status_code == 503
    assert "Redis does not answer" in response.words


def test_nothing_changes_on_get_or_on_a_post_from_another_site(admin, queue):
    assert admin.get("/rq/requeue/default").status_code == 405
    assert admin.head("/rq/requeue/default").status_code == 405
    for path in ("/rq/requeue/default", "/rq/job/first/delete", "/rq/queue/default/failed/empty"):
        assert admin.post(path, csrf=False, headers={"Origin": "https://other.example"}).status_code == 400
    assert (queue.count, queue.failed_job_registry.count) == (0, 2)


def test_no_page_shows_the_password(admin, queue):
    for path in ("/rq", "/rq/0/view/jobs", "/rq/0/view/workers", "/rq/0/view/job/first", "/rq/0/data/queues.json"):
        response = admin.get(path, follow_redirects=True)
        assert (response.status_code, "sesame" in response.text) == (200, False)


def test_an_address_that_makes_no_sense_is_not_found(admin, queue):
    for path in (
        "/rq/1/",
        "/rq/0/view/job/gone",
        "/rq/0/view/jobs/a');b('/queued/8/asc/1",
        "/rq/0/data/jobs/default/other/8/asc/1.json",
        "/rq/0/data/jobs/default/failed/0/asc/1.json",
    ):
        assert admin.get(path).status_code == 404, path


def test_the_dashboards_buttons_work_and_enter_the_audit_trail(admin_page, admin, queue):
    page = admin_page
    page.goto("/rq")
    page.locator("td.failed a", has_text="2").wait_for()
    check_accessibility(page)
    page.locator("td.failed a", has_text="2").click()
    page.locator("[data-job-id=first]").get_by_text("Delete").wait_for()
    check_accessibility(page)
    page.locator("[data-job-id=first]").get_by_text("Delete").click()
    page.get_by_role("button", name="Yes").click()
    expect(page.locator("[data-job-id]")).to_have_count(1)
    page.set_viewport_size(PHONE)
    check_accessibility(page)
    page.get_by_text("Requeue All").click()
    with page.expect_response("**/requeue/default"):
        page.get_by_role("button", name="Yes").click()
    assert queue.job_ids == ["second"]
    for path, words in {"/rq/0/view/job/second": "math.sqrt", "/rq/0/view/workers": "No workers"}.items():
        page.goto(path)
        expect(page.locator("main")).to_contain_text(words)
        check_accessibility(page)
    trail = [row[2:4] for row in rows_of(admin.get("/audit?kind=jobs"))]
    assert trail == [["requeued", "Job default"], ["removed", "Job first"]]


def test_a_worker_whose_connection_has_ended_is_not_listed(admin, queue, redis_server):
    connections = {name: Redis.from_url(redis_server.url, password="open-sesame") for name in ("alive", "killed")}
    for name, connection in connections.items():
        Worker(["send"], name, connection=connection).register_birth()
    connections["killed"].connection_pool.disconnect()
    assert [worker["name"] for worker in admin.get("/rq/0/data/workers.json").json["workers"]] == ["alive"]


def test_jobs_that_have_expired_are_not_counted(admin, queue):
    queue.connection.zadd(queue.finished_job_registry.key, {"expired": 1})
    (figures,) = admin.get("/rq/0/data/queues.json").json["queues"]
    assert (figures["finished_job_registry_count"], figures["failed_job_registry_count"]) == (0, 2)


def test_the_jobs_tab_opens_a_queue_that_is_used(admin, queue):
    Queue("send", connection=queue.connection).enqueue("math.sqrt", 1)
    assert "/jobs/send/queued/" in admin.get("/rq/0/view/jobs").location
