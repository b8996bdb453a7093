"""A receiver on loopback, which checks each message with the Standard Webhooks reference library."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import standardwebhooks
from sqlalchemy import select

from pm.extensions.database import db
from pm.jobs.background_tasks import webhooks
from pm.webhooks.definition import WebhookDefinition, save_webhook
from pm.webhooks.models import Webhook, WebhookEvent, WebhookMessage

SECRET = "whsec_" + "c2VjcmV0" * 4


class Receiver(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url, self.status, self.secret = f"http://127.0.0.1:{self.server_port}/hook", 204, SECRET
        self.received, self.headers = [], []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append(standardwebhooks.Webhook(self.server.secret).verify(body, dict(self.headers)))
        self.server.headers.append(self.headers)
        self.server.may_answer.wait(20)
        self.send_response(self.server.status)
        self.send_header("Location", self.server.url)
        self.end_headers()

    def log_message(self, *_):
        pass


def make_webhook(url="https://crm.example/hook", code="crm", events=tuple(WebhookEvent), **values):
    definition = WebhookDefinition.parse({"code": code, "url": url, "secret": SECRET, "events": events} | values)
    save_webhook(webhook := Webhook(), definition)
    db.session.commit()
    return webhook


def post_due():
    """As the scheduler and a worker do."""
    db.session.commit()
    for id in webhooks.due():
        webhooks.step(id).join()
    db.session.commit()


def messages():
    db.session.commit()
    return db.session.scalars(select(WebhookMessage).order_by(WebhookMessage.id)).all()
