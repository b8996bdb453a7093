"""The way to a shop: proxies and compression."""

import gzip
import tracemalloc
import zlib

import pytest
from werkzeug import Response

from pm.intake import reasons
from pm.intake.polling import client
from pm.intake.polling.client import PollFailed, fetch
from tests.support.shop_apis import Magento, ShopApi, poll
from tests.support.shops import magento_order, orders

pytestmark = [pytest.mark.one_database, pytest.mark.usefixtures("app")]


@pytest.fixture
def proxy(monkeypatch):
    """It answers in the shop's place."""
    with ShopApi() as server:
        server.before = lambda request: Response('"by proxy"')
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, server.url.replace("//", "//ann:secret@"))
        monkeypatch.setenv("no_proxy", "")
        yield server


@pytest.fixture
def shop():
    with Magento() as api:
        yield api


def test_a_shop_is_asked_through_the_environments_proxy(proxy):
    assert fetch("http://shop.invalid/rest", "Bearer token").content == "by proxy"
    (request,) = proxy.requests
    assert (request.host, request.headers["Proxy-Authorization"]) == ("shop.invalid", "Basic YW5uOnNlY3JldA==")


def test_a_shop_with_https_is_asked_through_a_tunnel_that_hides_its_credentials(proxy):
    proxy.before = lambda request: Response(status=403)
    with pytest.raises(PollFailed, match="could not be reached: 403"):
        fetch("https://shop.invalid/rest", "Bearer token")
    assert [(request.method, request.authorization) for request in proxy.requests] == [("CONNECT", None)]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_shop_on_this_machine_is_asked_directly(proxy, shop, host):
    shop.before = lambda request: Response('"directly"')
    assert fetch(shop.url.replace("127.0.0.1", host), "Bearer token").content == "directly"


@pytest.mark.parametrize("address", ["ftp://ann:secret@127.0.0.1:1", "http://ann:secret@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(proxy, monkeypatch, address):
    monkeypatch.setenv("http_proxy", address)
    with pytest.raises(PollFailed) as failure:
        fetch("http://shop.invalid/rest", "Bearer token")
    assert str(failure.value) == reasons.BAD_PROXY


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [
        ("GZip", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", lambda body: zlib.compress(body, wbits=-zlib.MAX_WBITS)),
        ("gzip, gzip", lambda body: gzip.compress(gzip.compress(body))),
        ("none", bytes),
    ],
)
def test_a_shop_that_always_compresses_is_polled(shop, encoding, pack):
    shop.connect()
    shop.orders.append(magento_order())
    shop.before = lambda request: Response(pack(shop.reply(request).data), headers={"Content-Encoding": encoding})
    poll()
    assert len(orders()) == 1


def test_a_reply_is_unpacked_no_further_than_the_limit(shop, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 100_000)
    bomb = gzip.compress(b" " * 30_000_000)
    shop.before = lambda request: Response(bomb, headers={"Content-Encoding": "gzip"})
    tracemalloc.start()
    try:
        with pytest.raises(PollFailed, match="larger than the limit"):
            fetch(shop.url, "Bearer token")
        assert len(bomb) < 100_000 < tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("encoding", "reason"), [("gzip", "not that of the shop's API"), ("br", "deflate: br")])
def test_a_reply_that_cannot_be_unpacked_is_named(shop, encoding, reason):
    shop.before = lambda request: Response(b"\xff\xff", headers={"Content-Encoding": encoding})
    with pytest.raises(PollFailed, match=reason):
        fetch(shop.url, "Bearer token")
