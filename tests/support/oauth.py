"""Stand-ins for the token endpoints and mail servers of Microsoft and Google, on loopback."""

import base64
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

from aiosmtpd.smtp import AuthResult

from tests.support.mail import MailServer

MICROSOFT = {"provider": "microsoft", "tenant": "shop.example", "client_id": "app", "client_secret": "the-app-secret"}


class OAuthRelay(MailServer):
    def __init__(self, mailbox):
        super().__init__(auth_require_tls=False)
        self.mailbox, self.valid, self.like_gmail = mailbox, {"token-1"}, False
        self._controller.handler.auth_XOAUTH2 = self._sign_in

    async def _sign_in(self, server, args):
        given = base64.b64decode(args[1]).decode()
        if any(given == f"user={self.mailbox}\x01auth=Bearer {token}\x01\x01" for token in self.valid):
            return AuthResult(success=True)
        if self.like_gmail:
            await server.challenge_auth('{"status":"401"}')
        return AuthResult(success=False, handled=False, message="535 5.7.3 Authentication unsuccessful")


@contextmanager
def token_endpoint(monkeypatch):
    """Grants `token-1`, `token-2` and so on, unless `reply` is a status and a body. `requests` has each form."""
    endpoint = SimpleNamespace(requests=[], reply=None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            endpoint.requests.append(form | {"path": self.path})
            grant = {"access_token": f"token-{len(endpoint.requests)}", "expires_in": 3599}
            status, body = endpoint.reply or (200, grant)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("pm.stores.oauth.apps.MICROSOFT_URL", url + "/{tenant}")
        monkeypatch.setattr("pm.stores.oauth.apps.GOOGLE_URL", url + "/google")
        try:
            yield endpoint
        finally:
            server.shutdown()
