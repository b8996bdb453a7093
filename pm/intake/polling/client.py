"""The one place that contacts a shop. It unpacks the reply, and says why there is none."""

import json
import re
import zlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import httpx
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError

from pm import clock
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.reason import Reason, ReasonError
from pm.intake import reasons
from pm.stores.models import Source
from pm.system import http

T = TypeVar("T")
_adapter_for: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)

TIMEOUT_SECONDS = 20.0
MAX_REPLY_BYTES = 20 * 1024 * 1024
_REFUSALS = (401, 403)
_LIKE_A_KEY = re.compile(r"[A-Za-z0-9]{24,}")  # a reply that quotes a credential must not bring it into the log


class PollFailed(ReasonError):
    def __init__(self, reason: Reason, detail: object = "", retry_after: int = 0) -> None:
        super().__init__(reason.with_detail(detail, limit=300))
        self.retry_after = retry_after

    def as_user_error(self) -> UserError:
        return UserError(f"{self.reason.translated()}.")


class BadReply(PollFailed):
    """A failure that one of the records asked for may have caused."""


class _Refusal(BaseModel):
    message: str = Field(validation_alias=AliasChoices("message", "errors", "error_description", "error"))
    parameters: Any = None


@dataclass(frozen=True)
class Reply:
    content: Any
    headers: Mapping[str, str]
    asked_at: datetime

    def read_as(self, shape: type[T]) -> T:
        try:
            content: T = _adapter_for(shape).validate_python(self.content)
        except ValidationError:
            raise BadReply(reasons.NOT_THE_API) from None
        return content

    @property
    def at(self) -> datetime:
        """By the slower of our clock and the shop's, so that a cursor never passes what the shop has yet to write."""
        with suppress(ValueError, OverflowError):
            return min(self.asked_at, parsedate_to_datetime(self.headers.get("Date", "")).replace(tzinfo=UTC))
        return self.asked_at


def api_address(source: Source, path: str, query: Mapping[str, object]) -> str:
    # Magento checks a signature against the query as it stands, and takes no plus for a space.
    address = f"{(source.api_url or '').rstrip('/')}{path}?{urlencode(query, quote_via=quote)}"
    try:
        return str(httpx.URL(address))
    except (httpx.InvalidURL, UnicodeError):
        raise PollFailed(reasons.NOT_THE_API) from None


def fetch(url: str, authorization: str) -> Reply:
    return _request("GET", url, {"Authorization": authorization})


def post(url: str, content: object, headers: Mapping[str, str] = {}, refusals: Collection[int] = _REFUSALS) -> Reply:
    """`refusals` are the statuses by which the shop turns the credentials down."""
    return _request("POST", url, headers, content, refusals)


def _request(
    method: str, url: str, headers: Mapping[str, str], content: object = None, refusals: Collection[int] = _REFUSALS
) -> Reply:
    if environment().demo_token:
        raise PollFailed(reasons.DEMO)
    headers, asked_at = {**headers, "Accept-Encoding": "gzip"}, clock.now()
    try:
        with http.request(method, url, TIMEOUT_SECONDS, MAX_REPLY_BYTES, headers, json=content) as (reply, read):
            _check_status(reply, read, refusals)
            body = _decoded(reply, read())
    except http.BadProxy:
        raise PollFailed(reasons.BAD_PROXY) from None
    except http.TooLarge:
        raise BadReply(reasons.REPLY_TOO_LARGE) from None
    except httpx.TimeoutException:
        raise BadReply(reasons.SHOP_TOO_SLOW) from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise PollFailed(reasons.SHOP_UNREACHABLE, error) from None
    try:
        return Reply(json.loads(body), reply.headers, asked_at)
    except (ValueError, RecursionError):
        raise BadReply(reasons.NOT_THE_API) from None


def _check_status(reply: httpx.Response, read: Callable[[], bytes], refusals: Collection[int]) -> None:
    status, detail = reply.status_code, f"HTTP {reply.status_code}, {reply.url.path}"
    if 300 <= status < 400:
        target = reply.headers.get("Location", "").partition("?")[0]
        raise PollFailed(reasons.REDIRECTED, target)
    if status in refusals:
        raise PollFailed(reasons.ACCESS_DENIED, ", ".join(filter(None, [detail, _own_words(reply, read)])))
    if status == 404:
        raise PollFailed(reasons.NOT_THE_API, detail)
    if status != 200:
        wait = reply.headers.get("Retry-After", "")
        failure = BadReply if status in (400, 500) else PollFailed
        raise failure(reasons.SHOP_ERROR, detail, int(wait[:9]) if wait.isdecimal() else 0)


def _own_words(reply: httpx.Response, read: Callable[[], bytes]) -> str:
    """Why the shop refuses. Magento names the missing ACL resource in a parameter of its message."""
    try:
        refusal = _Refusal.model_validate_json(_decoded(reply, read()))
    except (ValidationError, PollFailed, httpx.HTTPError):
        return ""
    resources = refusal.parameters.get("resources", "") if isinstance(refusal.parameters, dict) else ""
    words = refusal.message[:300].replace("%resources", str(resources)[:300])
    return _LIKE_A_KEY.sub("…", words).rstrip(".")


def _decoded(reply: httpx.Response, content: bytes) -> bytes:
    # Twice at most: by the shop, and again by its web server.
    for encoding in reversed(reply.headers.get_list("Content-Encoding", split_commas=True)[-2:]):
        content = _unpacked(content, encoding.lower())
    return content


def _unpacked(content: bytes, encoding: str) -> bytes:
    if encoding in ("br", "zstd"):
        raise PollFailed(reasons.COMPRESSION, encoding)
    if encoding not in ("gzip", "x-gzip", "deflate"):
        return content
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):  # with a header of either kind, or with none
        with suppress(zlib.error):
            if len(unpacked := zlib.decompressobj(window).decompress(content, MAX_REPLY_BYTES + 1)) > MAX_REPLY_BYTES:
                raise BadReply(reasons.REPLY_TOO_LARGE)
            return unpacked
    raise BadReply(reasons.NOT_THE_API)
