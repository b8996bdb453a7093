"""Posts to the web server, for the shop, the relay and the buyers."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import httpx


class Client:
    """Repeats each request until it is acknowledged. Several go at once, so they overtake one another."""

    def __init__(self, http):
        self._http, self._threads, self._closed = http, ThreadPoolExecutor(3), Event()
        self._requests, self._replies = [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)

    def post(self, path, acknowledged=lambda: None, **options):
        """Gives a future."""
        self._requests.append((path, options))
        self._replies.append(reply := self._threads.submit(self._post, path, options, acknowledged))
        return reply

    def post_again(self):
        """All since `forget`, in their order, as a poll would fetch them anew."""
        requests = list(self._requests)
        self._replies.append(self._threads.submit(lambda: [self._post(*each) for each in requests]))

    def forget(self):
        self._requests.clear()

    def is_idle(self):
        while self._replies and self._replies[0].done():
            self._replies.pop(0).result()
        return not self._replies

    def _post(self, path, options, acknowledged=lambda: None):
        while not self._closed.is_set():
            with suppress(httpx.TransportError):
                reply = self._http.post(path, **options)
                if reply.is_success:
                    acknowledged()
                    return
                assert reply.status_code in (429, 503), f"{path} answered {reply.status_code}: {reply.text[:300]}"
            time.sleep(0.1)
