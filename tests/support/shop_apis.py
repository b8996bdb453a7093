"""The REST APIs of Magento and WooCommerce on loopback, each with the traps of the real one."""

import base64
import hmac
import json
import logging
import operator
import threading
from urllib.parse import quote, unquote

from sqlalchemy import update
from werkzeug import Request, Response
from werkzeug.http import http_date
from werkzeug.serving import WSGIRequestHandler, make_server

from pm import clock
from pm.extensions.database import db
from pm.intake.polling.models import Poll
from pm.jobs.background_tasks import BACKGROUND_TASKS
from pm.stores.sources import set_credentials
from tests.support.shops import connect

OAUTH = {"consumer_key": "ck", "consumer_secret": "c&s-secret", "access_token": "at", "access_token_secret": "t+s"}
WOO_KEY = {"consumer_key": "ck_1", "consumer_secret": "cs_secret"}


class ShopApi:
    """`before(request)` runs first, and may give a reply in place of the shop's."""

    def __init__(self):
        self.requests, self.before, self.broken = [], lambda request: None, set()
        self.now = clock.now

    def __enter__(self):
        logging.getLogger("werkzeug").setLevel(logging.WARNING)
        dating = type("Dating", (WSGIRequestHandler,), {"date_time_string": lambda _: http_date(self.now())})
        self._server = make_server("127.0.0.1", 0, Request.application(self._answer), True, request_handler=dating)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def connect(self, credentials=None, **values):
        source = connect(self.kind, api_url=self.url, **values)
        set_credentials(source, credentials or self.credentials)
        db.session.commit()
        return source

    def _answer(self, request):
        self.requests.append(request)
        return self.before(request) or (self.reply(request) if self.admits(request) else Response(status=401))


class Magento(ShopApi):
    kind, credentials = "magento", OAUTH
    CONDITIONS = {"gt": operator.gt, "gteq": operator.ge}

    def __init__(self):
        super().__init__()
        self.orders, self.invoices, self.shipments, self.creditmemos, self.products = [], [], [], [], []
        self.categories, self.options, self.largest_page = [], {}, 300

    def admits(self, request):
        scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Bearer":
            return rest == OAUTH["access_token"]
        # As PHP's rawurldecode does, this leaves a plus as it is.
        pairs = [
            *(part.strip().replace('"', "") for part in rest.split(",")),
            *filter(None, request.query_string.decode().split("&")),
        ]
        given = dict(map(unquote, pair.split("=")) for pair in pairs)
        signature = given.pop("oauth_signature")
        query = "&".join(sorted(f"{quote(name, '')}={quote(value, '')}" for name, value in given.items()))
        key = f"{quote(OAUTH['consumer_secret'], '')}&{quote(OAUTH['access_token_secret'], '')}"
        signed = hmac.digest(key.encode(), f"GET&{quote(request.base_url, '')}&{quote(query, '')}".encode(), "sha256")
        return signature == base64.b64encode(signed).decode()

    def reply(self, request):
        asked = request.args
        resource = request.path.removeprefix("/rest/V1/").removesuffix("/list")
        if resource.endswith("/options"):
            return Response(json.dumps(self.options[resource.split("/")[2]]))
        rows = [row for row in getattr(self, resource) if self._passes(row, asked)]
        rows.sort(key=lambda row: row[asked["searchCriteria[sortOrders][0][field]"]])
        size = min(int(asked.get("searchCriteria[pageSize]", 20)), self.largest_page)
        number = min(int(asked["searchCriteria[currentPage]"]), max(1, -(-len(rows) // size)))  # repeats the last page
        page, fields = rows[(number - 1) * size : number * size], asked.get("fields", "")
        if fields.startswith("items[entity_id,updated_at]"):
            page = [{name: row[name] for name in ("entity_id", "updated_at")} for row in page]
        elif any(row["entity_id"] in self.broken for row in page):
            return Response(status=500)
        return Response(json.dumps({"items": page or (None if fields else []), "total_count": len(rows)}))

    def _passes(self, row, asked):
        for group in range(3):
            keys = (
                f"searchCriteria[filter_groups][{group}][filters][0][{key}]"
                for key in ("field", "condition_type", "value")
            )
            field, condition, value = map(asked.get, keys)
            if condition == "in" and str(row[field]) not in value.split(","):
                return False
            if condition in self.CONDITIONS and not self.CONDITIONS[condition](row[field], type(row[field])(value)):
                return False
        return True


class WooCommerce(ShopApi):
    kind, credentials = "woocommerce", WOO_KEY

    def __init__(self):
        super().__init__()
        self.orders, self.products, self.refunds, self.webhooks = [], [], {}, []
        self.categories = []

    def admits(self, request):
        return (request.authorization.username, request.authorization.password) == tuple(WOO_KEY.values())

    def reply(self, request):
        asked = request.args
        size, offset = int(asked.get("per_page", 10)), int(asked.get("offset", 0))
        resource = request.path.removeprefix("/wp-json/wc/v3/")
        if size > 100:
            return Response(status=400)
        if resource == "webhooks":
            return Response(json.dumps(self.webhooks))
        if resource.startswith("products") and "include" in asked:
            rows, ids = getattr(self, resource.split("/")[-1]), asked["include"].split(",")
            return Response(json.dumps([row for row in rows if str(row["id"]) in ids][:size]))
        if resource not in ("orders", "products"):
            return Response(json.dumps(self.refunds[int(resource.split("/")[1])]))
        by_id = (asked.get("orderby"), asked.get("order")) == ("id", "asc")
        rows = sorted(getattr(self, resource), key=lambda row: row["id"], reverse=not by_id)
        rows = [row for row in rows if (row.get("status") == "trash") == (asked.get("status") == "trash")]
        if after := asked.get("modified_after"):
            # The site is behind UTC, and compares its own time unless it is told otherwise, in just this way.
            is_utc = asked.get("dates_are_gmt") == "true" and len(after) == 19
            rows = [row for row in rows if is_utc and row["date_modified_gmt"] > after]
        if ids := asked.get("include"):
            rows = [row for row in rows if str(row["id"]) in ids.split(",")]
        page = rows[offset : offset + size]
        if fields := asked.get("_fields"):
            page = [{name: row[name] for name in fields.split(",")} for row in page]
        elif any(row["id"] in self.broken for row in page):
            return Response(status=500)
        return Response(json.dumps(page), headers={"X-WP-Total": str(len(rows))})


def poll(task="poll", steps=None):
    """Ends any pause, and works as the scheduler would until nothing is due."""
    db.session.execute(update(Poll).where(Poll.due_at.is_not(None)).values(due_at=clock.now()))
    db.session.commit()
    for _ in range(steps or 200):
        if not (due := BACKGROUND_TASKS[task].due()):
            return
        BACKGROUND_TASKS[task].step(due[0])
        db.session.close()
    assert steps, "The paging does not end"


def the_poll(purpose="changes"):
    db.session.commit()
    return db.session.query(Poll).filter_by(purpose=purpose).one()
