"""rq-dashboard, inside the admin's frame and behind its guard."""

import re
import secrets
from contextlib import suppress
from functools import cache, partial
from typing import Any

from flask import Blueprint, Response, abort, current_app, g, json, redirect, render_template, request, url_for
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue
from redis import Redis, RedisError, ResponseError
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq import Queue
from rq.exceptions import InvalidJobOperation, NoSuchJobError
from rq_dashboard import blueprint as dashboard
from werkzeug.exceptions import NotFound

from pm.accounts.actions import record_job_change
from pm.accounts.models import Permission
from pm.environment import environment
from pm.text import translatable
from pm.web.access import requires
from pm.web.http.headers import CONTENT_SECURITY_POLICY

blueprint = Blueprint("jobs", __name__)

# The dashboard writes these parts of the URL into a script unescaped, or fails on them.
_ARGUMENTS = {
    "instance_number": "0",
    "queue_name": r"[\w.:-]{1,200}",
    "job_id": r"[A-Za-z0-9_-]{1,200}",
    "registry_name": "queued|scheduled|deferred|started|finished|failed|canceled",
    "order": "asc|dsc",
    "per_page": "[1-9][0-9]{0,2}",
    "page": "[0-9]{1,6}",
}
_ACTIONS = {
    "rq_dashboard.delete_job_view": translatable("removed"),
    "rq_dashboard.requeue_job_view": translatable("requeued"),
    "rq_dashboard.requeue_all": translatable("requeued"),
    "rq_dashboard.empty_queue": translatable("emptied"),
    "rq_dashboard.compact_queue": translatable("compacted"),
}


@blueprint.get("/rq")
@requires(Permission.OPS)
def index() -> ResponseReturnValue:
    if not environment().redis_url:
        return render_template("rq_dashboard/without_redis.html")
    return redirect(url_for("rq_dashboard.queues_overview"))


@blueprint.record_once
def _mount(state: BlueprintSetupState) -> None:
    state.app.config["RQ_DASHBOARD_REDIS_URL"] = ()  # it would show them, and masks only some passwords
    state.app.register_blueprint(dashboard, url_prefix="/rq")
    for endpoint, view in state.app.view_functions.items():
        if endpoint.startswith(f"{dashboard.name}."):
            state.app.view_functions[endpoint] = requires(Permission.OPS)(partial(view))  # a copy that can be marked
    # In place of its own hook, which connects anew for each request, and without a timeout.
    state.app.before_request_funcs[dashboard.name] = [_check_request, _connect]


def _check_request() -> None:
    if request.endpoint in _ACTIONS and request.method != "POST":
        abort(405, valid_methods=["POST"])  # one of them would act on GET, which has no CSRF check
    for name, value in (request.view_args or {}).items():
        if name in _ARGUMENTS and value is not None and not re.fullmatch(_ARGUMENTS[name], str(value)):
            abort(404)


def _connect() -> ResponseReturnValue | None:
    if not (url := environment().redis_url):
        return redirect(url_for("jobs.index"))
    vars(current_app)["redis_conn"] = _redis(url)
    _redis(url).ping()
    g.script_nonce = secrets.token_urlsafe()
    if request.endpoint in ("rq_dashboard.list_queues", "rq_dashboard.list_jobs"):
        _forget_expired_jobs(_redis(url))
    if request.endpoint == "rq_dashboard.jobs_overview" and not (request.view_args or {})["queue_name"]:
        return _busiest_queue(_redis(url))
    return None


def _forget_expired_jobs(redis: Redis) -> None:
    """RQ goes on counting them until a worker tidies up, which may take ten minutes."""
    for queue in Queue.all(connection=redis):
        queue.finished_job_registry.cleanup()
        queue.failed_job_registry.cleanup()


def _busiest_queue(redis: Redis) -> ResponseReturnValue | None:
    """The dashboard would open the queue "default", which is not used."""
    if not (queues := Queue.all(connection=redis)):
        return None
    name = max(queues, key=lambda queue: (queue.count, queue.name)).name
    arguments: dict[str, Any] = {**(request.view_args or {}), "queue_name": name}
    return redirect(url_for("rq_dashboard.jobs_overview", **arguments))


def _drop_dead_workers(response: Response) -> None:
    """A killed worker stays registered for minutes, but its connections end with it."""
    with suppress(ResponseError):  # some hosted servers refuse CLIENT LIST
        connected = {client.get("name") for client in vars(current_app)["redis_conn"].client_list()}
        workers = [worker for worker in response.get_json()["workers"] if worker["name"] in connected]
        response.set_data(json.dumps({"workers": workers}))


@cache
def _redis(url: str) -> Redis:
    return Redis.from_url(url, socket_connect_timeout=3, socket_timeout=10, retry=Retry(NoBackoff(), 1))


@dashboard.after_request
def _finish(response: Response) -> Response:
    if request.endpoint in _ACTIONS and response.status_code == 200:
        record_job_change(_ACTIONS[request.endpoint], " ".join((request.view_args or {}).values()))
    if request.endpoint == "rq_dashboard.list_workers" and response.status_code == 200:
        _drop_dead_workers(response)
    if nonce := g.get("script_nonce"):
        # Its pages have one inline script, compile their row templates, and use style attributes.
        allowed = f"script-src 'self' 'nonce-{nonce}' 'unsafe-eval'; style-src-attr 'unsafe-inline'"
        response.headers["Content-Security-Policy"] = f"{CONTENT_SECURITY_POLICY}; {allowed}"
    return response


@dashboard.errorhandler(RedisError)
def _show_outage(_error: RedisError) -> ResponseReturnValue:
    return render_template("rq_dashboard/without_redis.html", unreachable=True), 503


@dashboard.errorhandler(NoSuchJobError)
@dashboard.errorhandler(InvalidJobOperation)
def _show_missing_job(_error: Exception) -> ResponseReturnValue:
    return current_app.handle_http_exception(NotFound())
