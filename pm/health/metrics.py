"""Prometheus metrics. All are gauges read from the database, so any web process gives the whole installation's."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from pm import clock
from pm.extensions.database import connection
from pm.health.checks import findings
from pm.health.figures import finished_between, queue_state
from pm.health.finding import Topic
from pm.health.job_runs import last_runs
from pm.orders.models import EventOutcome, OrderEvent
from pm.outbox.models import Status
from pm.outbox.protocol.holds import Holds
from pm.stores.lookup import sources_by_code

HOUR = timedelta(hours=1)
_EVENTS = select(func.count()).select_from(OrderEvent)


class Metrics(Collector):
    def collect(self) -> Iterator[Metric]:
        now = clock.now()
        yield from _sending(now)
        yield from _intake(now)
        runs = {name: at.timestamp() for name, at in last_runs().items()}
        yield _gauge("pm_job_last_run_timestamp_seconds", "When each kind of job last ended well.", "name", runs)
        topics = [finding.topic for finding in findings()]
        shown = {topic.value: topics.count(topic) for topic in Topic}
        yield _gauge("pm_banners", "Banners that the admin shows.", "topic", shown)


def _sending(now: datetime) -> Iterator[Metric]:
    queue = queue_state(now)
    yield _gauge("pm_queue_emails", "Pending emails.", "state", {"due": queue.due, "later": queue.later})
    age = (now - (queue.oldest_due or now)).total_seconds()
    yield GaugeMetricFamily("pm_queue_oldest_due_seconds", "How long the oldest due email has been due.", age)
    held = max(((now - outage.since).total_seconds() for outage in Holds().outages.values()), default=0)
    yield GaugeMetricFamily("pm_outage_seconds", "How long trouble with the mail server has held mail back.", held)
    ends = (Status.SENT, Status.FAILED, Status.CANCELLED)
    outcomes = {status.value: finished_between(status, [now - HOUR, now])[0] for status in ends}
    yield _gauge("pm_emails_last_hour", "Emails that reached each status in the last hour.", "status", outcomes)


def _intake(now: datetime) -> Iterator[Metric]:
    recent = _EVENTS.where(OrderEvent.received_at >= now - HOUR)
    counts = {
        code: connection().execute(recent.where(OrderEvent.source_id == source.id)).scalar_one()
        for code, source in sources_by_code().items()
    }
    yield _gauge("pm_events_last_hour", "Events stored in the last hour, without repeats.", "source", counts)
    waiting = _EVENTS.where(OrderEvent.applied_at.is_(None), OrderEvent.outcome == EventOutcome.WAITING)
    yield GaugeMetricFamily("pm_events_waiting", "Events that wait for their order.", connection().scalar(waiting))


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=[label])
    for text, value in values.items():
        gauge.add_metric([text], value)
    return gauge
