"""A webhook's receiver, which can be slow or dead for a while."""

import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import standardwebhooks

from tests.support.webhooks import SECRET


class Receiver(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, posts):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.posts = f"http://127.0.0.1:{self.server_port}/hook", posts
        self.slow_until = self.dead_until = 0

    def __enter__(self):
        Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        """False hangs up."""
        return time.monotonic() > self.dead_until

    def handle_error(self, *_):
        """A killed worker leaves half a request. A message that never gets through shows as a lost webhook."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        message = standardwebhooks.Webhook(SECRET).verify(body, dict(self.headers))
        self.server.posts.append((self.headers["webhook-id"], message))
        time.sleep(max(0, self.server.slow_until - time.monotonic()))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass
