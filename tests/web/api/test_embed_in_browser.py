"""The embed's script, on the success page of a shop at another origin."""

from threading import Thread

import pytest
from werkzeug import Response
from werkzeug.serving import make_server

from pm.extensions.database import db
from tests.support.builders import order, placed, report
from tests.support.embed import make_embedding_shop, token_for
from tests.support.servers import wait_until

pytestmark = pytest.mark.one_database
BLOCK = "Register your Product SOLV-5."


@pytest.fixture
def check_out(page, live_server):
    """Opens the shop's page with a token."""
    make_embedding_shop()
    db.session.commit()
    response = Response(mimetype="text/html")
    shop = make_server("127.0.0.1", 0, response, threaded=True)
    Thread(target=shop.serve_forever, args=[0.01], daemon=True).start()

    def open_page(token):
        tag = f'<script async src="{live_server}/api/v1/embed.js" data-token="{token}"></script>'
        response.data = f"<!doctype html><h1>Thank you</h1>{tag}<footer>Back to the shop</footer>"
        page.goto(f"http://127.0.0.1:{shop.port}/success")

    yield open_page
    shop.shutdown()


def lines_of(page):
    return list(filter(None, page.inner_text("body").splitlines()))


def test_the_block_shows_in_place_of_the_tag_and_the_token_is_in_no_url(page, check_out):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    check_out(token := token_for(order()))
    page.wait_for_selector(".pm-block")
    assert lines_of(page) == ["Thank you", BLOCK, "Back to the shop"]
    assert not [url for url in urls if token.rpartition(".")[2] in url]


def test_the_block_shows_once_an_order_that_was_named_by_its_id_arrives(page, check_out):
    with page.expect_response(lambda response: response.status == 202):
        check_out(token_for({"id": "1001"}))
    report(placed("1001"))
    assert page.inner_text(".pm-block") == BLOCK


def test_the_shops_page_is_unharmed_if_we_refuse_or_hang_or_are_down(page, check_out):
    def warning_after(token):
        with page.expect_console_message(lambda message: message.type == "warning") as warning:
            check_out(token)
        assert lines_of(page) == ["Thank you", "Back to the shop"]
        return warning.value.text

    assert warning_after(token_for(order(), age=1000)) == "Product Messaging: The token has expired."

    page.route("**/embed", lambda route: route.abort(), times=1)
    assert "Failed to fetch" in warning_after(token_for(order()))

    unanswered = []
    page.route("**/embed", lambda route: unanswered.append(route), times=1)
    check_out(token_for(order()))
    wait_until(lambda: page.evaluate("document.readyState") == "complete" and unanswered)
    assert lines_of(page) == ["Thank you", "Back to the shop"]
    unanswered[0].abort()
