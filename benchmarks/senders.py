"""Our workers and the peer, each timed from the moment that its emails are due until all are recorded as sent."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

from redis import Redis as RedisClient
from rq import Worker
from sqlalchemy import exists, select, text, update

from benchmarks.installation import installation
from benchmarks.message import BODY, PDF, SUBJECT, order_placed
from benchmarks.sink import Sink
from pm import clock
from pm.content.models import Template
from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.models import IS_PENDING, Email
from pm.rendering.context import RenderContext
from pm.rendering.emails import render_email
from pm.stores.lookup import find_store
from tests.support.builders import make_document, make_rule, make_template, report, set_settings
from tests.support.servers import Redis, wait_until

_numbers = count()


@contextmanager
def senders(postgresql, workers=2):
    """An order of the family PLAIN gets no PDF, of OWN its rule's, and of LIBRARY the same one as a document."""
    sink = Sink()
    port = sink.listen()
    with Redis() as redis, installation(postgresql, REDIS_URL=redis.url, SMTP_URL=f"smtp://127.0.0.1:{port}") as site:
        waiting = {"template": make_template(BODY, SUBJECT), "delay_minutes": 600}
        make_rule("plain", "PLAIN-*", **waiting)
        make_rule("own", "OWN-*", pdfs={"sheet.pdf": PDF}, **waiting)
        make_rule("library", "LIBRARY-*", document_kinds=["safety"], **waiting)
        make_document(skus="LIBRARY-*", files={"": PDF})
        site.start("scheduler")
        processes = [site.start("worker") for _ in range(workers)]
        wait_until(lambda: Worker.count(RedisClient.from_url(redis.url)) == workers, "the workers")
        yield Senders(site, postgresql, sink, port, processes)


class Senders:
    def __init__(self, site, postgresql, sink, port, workers):
        self.site, self.postgresql, self.sink, self.port, self.workers = site, postgresql, sink, port, workers

    def our_rate(self, family, emails, connections):
        set_settings(smtp_connections=connections)
        orders = (order_placed(next(_numbers), family) for _ in range(emails))
        while events := list(islice(orders, 500)):
            report(*events)
        db.session.execute(update(Email).where(IS_PENDING).values(scheduled_at=clock.now()))
        db.session.execute(text("ANALYZE"))
        with self._expecting(emails):
            db.session.commit()
            started = time.perf_counter()
            while len(self.sink.arrivals) < emails or db.session.scalar(select(exists().where(IS_PENDING))):
                db.session.commit()
                time.sleep(0.02)
            db.session.commit()
            return emails / (time.perf_counter() - started)

    def peers_rate(self, with_pdf, emails, threads):
        (pdf := self.site.folder / "sheet.pdf").write_bytes(PDF)
        orders = (order_placed(next(_numbers))["order"] for _ in range(emails))
        job = {
            "database": self.postgresql.new_database(),
            "port": self.port,
            "folder": str(self.site.folder),
            "threads": threads,
            "pdf": with_pdf and str(pdf),
            "template": _peers_template(),
            "contexts": [
                {"order": {"number": each["id"]}, "customer": each["customer"], "items": each["lines"]}
                for each in orders
            ],
        }
        command = [sys.executable, "-P", Path(__file__).with_name("peer.py")]
        with self._expecting(emails):
            done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True)
        return emails / float(done.stdout)

    @contextmanager
    def _expecting(self, emails):
        self.sink.arrivals.clear()
        yield
        assert len(self.sink.arrivals) == self.sink.arrivals.total() == emails


def _peers_template():
    """Our finished message with the tags left in, since the peer adds no layout, inlines no CSS and derives no text."""
    source = Template(subject="", body="{% raw %}" + BODY.replace(" | money", "") + "{% endraw %}", variants=[])
    order = Order(email="", first_name="", last_name="", placed_at=clock.now(), lines=[])
    rendered = render_email(source, RenderContext(order, find_store("default"), "", []))
    db.session.commit()
    return {"name": "sheet", "subject": SUBJECT, "html_content": rendered.html, "content": rendered.text}
