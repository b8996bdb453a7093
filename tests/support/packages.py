"""Plays a shop's package."""

import base64
import json

import jwt

from pm import clock
from pm.intake.packages.actions import connection_code
from tests.support.shops import connect


def read_code(code):
    prefix, content = code.split(".")
    assert prefix == "pm1"
    return json.loads(base64.urlsafe_b64decode(content + "=="))


class Package:
    def __init__(self, client, kind="woocommerce", source=None):
        self.client, self.source = client, source or connect(kind)
        self.code = read_code(connection_code(self.source, "http://localhost"))
        self.headers = {"Authorization": f"Bearer {self.code['secret']}"}

    def post(self, path, **body):
        return self.client.post(f"/api/v1/package/{path}", json=body, headers=self.headers)

    def send(self, *rows):
        """Each row is a topic and its data. Returns the outcomes."""
        reply = self.post("rows", rows=[{"topic": topic, "data": data} for topic, data in rows])
        return [result["outcome"] for result in reply.json["results"]]

    def beat(self, **state):
        return self.post("heartbeat", **{"version": "1.0.0", "platform": "WooCommerce 11.0.1"} | state)

    def emails_of(self, order_id, **headers):
        return self.client.get(f"/api/v1/package/orders/{order_id}/emails", headers=self.headers | headers).json

    def success_page(self, *payloads):
        claims = {"iss": self.code["source"], "exp": clock.now().timestamp() + 600, "payloads": payloads}
        return self.client.post("/api/v1/embed", data=jwt.encode(claims, self.code["secret"]))
