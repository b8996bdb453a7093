"""Sends queries to Shopify and pages through the replies. Its errors come with HTTP 200."""

import math
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from pydantic import AliasPath, AwareDatetime, BaseModel, Field

from pm.intake import reasons
from pm.intake.polling.client import BadReply, PollFailed, Reply, post
from pm.intake.polling.cursor import Cursor, Entry, Listing
from pm.intake.polling.shopify.queries import VERSION
from pm.stores.models import Source
from pm.stores.oauth.store import Grant, shared_token

LARGEST_PAGE = 25
START_ANEW_AFTER = 20_000  # records, since Shopify pages through 25,000 at most
_MOST_PAGES_OF_A_LIST = 100
_LONGEST_WAIT_SECONDS = 10
# An order can do without these, so an app that may not read them can still poll.
_OPTIONAL = {"product", "phone", "billingAddress", "shippingAddress"}


class _Error(BaseModel):
    message: str = ""
    path: list[str | int] = []
    extensions: dict[str, Any] = {}

    @property
    def code(self) -> str:
        return str(self.extensions.get("code"))


class _Answer(BaseModel):
    data: dict[str, Any] | None = None
    errors: list[_Error] = []
    extensions: Any = None


class _Page(BaseModel):
    has_more: bool = Field(validation_alias=AliasPath("pageInfo", "hasNextPage"))
    end: str | None = Field(None, validation_alias=AliasPath("pageInfo", "endCursor"))
    nodes: list[dict[str, Any]]


class _Node(BaseModel):
    id: int = Field(alias="legacyResourceId")
    updated_at: AwareDatetime = Field(alias="updatedAt")


class _Grant(Grant):
    expires_in: int = Field(86_400, gt=0, lt=10**9)


class _Position(BaseModel):
    since: datetime | None
    after: str | None = None
    passed: int = 0


def value_at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def ask(source: Source, query: str, patient: bool = False, **variables: object) -> Reply:
    """The reply's content is its `data`. In the middle of a page, be `patient`: giving up would waste its points."""
    try:
        return _with_token(source, query, variables)
    except PollFailed as failure:
        if not (patient and failure.reason.is_a(reasons.THROTTLED) and failure.retry_after <= _LONGEST_WAIT_SECONDS):
            raise
        time.sleep(failure.retry_after)
        return _with_token(source, query, variables)


def changed(source: Source, query: str, field: str, cursor: Cursor) -> tuple[Listing, dict[str, Any]]:
    """The page at the cursor, by the time of the last change, and the whole reply. A record that changes moves on."""
    at = _Position.model_validate_json(cursor.position) if cursor.position else _Position(since=cursor.since)
    wanted = at.since and f"updated_at:>='{at.since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'"
    reply = ask(source, query, first=min(cursor.size, LARGEST_PAGE), filter=wanted, after=at.after)
    page = _page_in(reply, at.after, field)
    nodes = replace(reply, content=page.nodes).read_as(list[_Node])
    following = _Position(since=at.since, after=page.end, passed=at.passed + len(nodes))
    if nodes and following.passed >= START_ANEW_AFTER and nodes[-1].updated_at != at.since:
        following = _Position(since=nodes[-1].updated_at)
    listing = Listing(
        [Entry(node.id, node.updated_at.isoformat()) for node in nodes],
        page.has_more,
        reply.at,
        position=following.model_dump_json(),
        records={node.id: record for node, record in zip(nodes, page.nodes, strict=True)},
    )
    return listing, reply.content


def all_nodes(source: Source, first_page: Any, query: str, id: str, *path: str) -> list[Any]:
    """Completes a nested list. Without a first page, it fetches that too."""
    nodes, after = list(value_at(first_page, "nodes") or ()), value_at(first_page, "pageInfo", "endCursor")
    if first_page and not value_at(first_page, "pageInfo", "hasNextPage"):
        return nodes
    for _ in range(_MOST_PAGES_OF_A_LIST):
        page = _page_in(ask(source, query, patient=True, id=id, after=after), after, *path)
        nodes, after = nodes + page.nodes, page.end
        if not page.has_more:
            return nodes
    raise BadReply(reasons.REPLY_TOO_LARGE)


def _page_in(reply: Reply, after: str | None, *path: str) -> _Page:
    page = replace(reply, content=value_at(reply.content, *path)).read_as(_Page)
    if page.has_more and page.end in (None, after):
        raise PollFailed(reasons.SAME_PAGE)
    return page


def _with_token(source: Source, query: str, variables: dict[str, object]) -> Reply:
    token = _access_token(source)
    try:
        return _send(source, token, query, variables)
    except PollFailed as failure:
        # A token can end early, and lacks the scopes that the app has been given since.
        if not failure.reason.is_a(reasons.ACCESS_DENIED) or (new := _access_token(source, token)) == token:
            raise
        return _send(source, new, query, variables)


def _access_token(source: Source, refused: str | None = None) -> str:
    """A permanent one, or one that lasts a day. Leaves no transaction open."""
    if "access_token" in (credentials := source.credentials()):
        return credentials["access_token"]
    url, request = _admin_address(source, "oauth/access_token"), {"grant_type": "client_credentials", **credentials}
    key = f"{source.id} {source.encrypted_credentials}"
    return shared_token(key, lambda: post(url, request, refusals=(400, 401, 403)).read_as(_Grant), refused)


def _admin_address(source: Source, path: str) -> str:
    """Goes by the host alone, since people paste the address of a page."""
    parts = urlsplit(source.api_url or "")
    return f"{parts.scheme}://{parts.netloc}/admin/{path}"


def _send(source: Source, token: str, query: str, variables: dict[str, object]) -> Reply:
    url = _admin_address(source, f"api/{VERSION}/graphql.json")
    reply = post(url, {"query": query, "variables": variables}, {"X-Shopify-Access-Token": token})
    answer = reply.read_as(_Answer)
    for error in answer.errors:
        is_denied = error.code == "ACCESS_DENIED" or "not approved" in error.message
        if error.code == "THROTTLED":
            raise PollFailed(reasons.THROTTLED, retry_after=_seconds_to_wait(value_at(answer.extensions, "cost")))
        if is_denied and "email" in error.path:
            raise PollFailed(reasons.NO_BUYERS_DATA)
        if is_denied and not (answer.data and _OPTIONAL.intersection(error.path[1:])):
            raise PollFailed(reasons.ACCESS_DENIED, error.message.rstrip("."))
        if not is_denied:
            raise BadReply(reasons.SHOP_ERROR, error.message.rstrip("."))
    if answer.data is None:
        raise BadReply(reasons.NOT_THE_API)
    return replace(reply, content=answer.data)


def _seconds_to_wait(cost: Any) -> int:
    try:
        status = cost["throttleStatus"]
        lacking: float = cost["requestedQueryCost"] - status["currentlyAvailable"]
        return max(1, math.ceil(lacking / float(status["restoreRate"])))
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return _LONGEST_WAIT_SECONDS
