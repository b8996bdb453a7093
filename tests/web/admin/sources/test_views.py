import json
import shlex
from datetime import timedelta

import pytest
import time_machine

from pm import clock
from pm.extensions.database import db
from pm.stores import sources
from pm.stores.lookup import find_store, sources_by_code
from tests.support.admin import errors_of, queries_for, rows_of
from tests.support.builders import make_rule, make_source, make_store, placed, report, secret_of, the_email
from tests.support.shop_apis import OAUTH, WOO_KEY, Magento, WooCommerce, poll
from tests.support.shops import LONG_AGO, connect, deliver, magento_order, orders, shopify_order, woo_order

one_database = pytest.mark.one_database


def create(admin, kind):
    return admin.submit("/sources/new", kind=kind, code=kind, name="My shop", store=find_store("default").id)


def path_of(code):
    return f"/sources/{sources_by_code()[code].id}"


def shown_secret(page):
    return page.html.css_first("#new-secret").attrs["value"]


def settings(**values):
    return {"name": "My shop", "store": find_store("default").id} | values


@one_database
def test_an_empty_list_says_what_to_do(admin):
    assert "No shop is connected" in admin.get("/sources").words


def test_a_new_api_source_shows_its_secret_once_with_a_command_that_works(admin, client):
    page = create(admin, "api")
    _curl, url, _, authorization, _, _, _, body = shlex.split(page.html.css_first("#curl").text().replace("\\\n", ""))
    assert authorization == f"Authorization: Bearer {shown_secret(page)}"
    assert client.post(url, json=json.loads(body), headers=[authorization.split(": ")]).status_code == 202

    later = admin.get(path_of("api"))
    assert shown_secret(page) not in later.text
    assert rows_of(later)[0][1:] == ["order.placed", "test-1", "Stored"]
    assert rows_of(admin.get("/sources"))[0][:2] == ["My shop", "Receiving"]


@one_database
def test_the_page_of_an_api_source_says_why_a_request_was_refused(admin, client):
    make_source()
    client.post("/api/v1/events", json=placed(store="mars"), headers={"Authorization": f"Bearer {secret_of()}"})
    assert "order.store: Unknown store" in admin.get(path_of("shop")).words
    assert rows_of(admin.get("/sources"))[0][1] == "Failing"


@one_database
def test_each_mistake_in_a_new_source_is_shown_beside_its_field(admin):
    make_source()
    assert errors_of(admin.submit("/sources/new", code="shop", name=" ", store=0)).keys() == {
        "kind",
        "code",
        "name",
        "store",
    }


@one_database
def test_the_address_to_copy_is_the_public_one_or_comes_with_a_warning(admin, configure):
    assert "Set PM_BASE_URL" in create(admin, "shopify").words
    configure(base_url="https://pm.example")
    page = create(admin, "woocommerce")
    assert page.html.css_first("#hook").attrs["value"] == "https://pm.example/hooks/woocommerce"
    assert "Set PM_BASE_URL" not in page.words


@one_database
def test_shopify_is_connected_with_the_secret_that_shopify_gives(admin, client):
    assert not create(admin, "shopify").html.css_first("#new-secret")
    path = path_of("shopify")
    assert errors_of(admin.submit(f"{path}/secret", secret=" ")).keys() == {"secret"}
    assert "old secret" not in admin.submit(f"{path}/secret", secret=" short ").words
    deliver(client, "shopify", "orders/create", shopify_order(), "short")
    admin.submit(f"{path}/secret", secret="newer")
    replies = [deliver(client, "shopify", "orders/create", shopify_order(), secret) for secret in ("short", "newer")]
    assert [reply.status_code for reply in replies] == [200, 200]


@pytest.mark.parametrize("ending", ["by hand", "in time"])
@one_database
def test_after_a_rotation_both_secrets_work_until_the_old_one_ends(admin, client, ending):
    connect("magento")
    path = path_of("magento")
    assert "7 more days" in admin.get(f"{path}/secret/rotate").words
    secrets = [secret_of("magento"), shown_secret(admin.submit(f"{path}/secret/rotate", confirmed="yes"))]

    def statuses():
        return [deliver(client, "magento", "order", magento_order(), secret).status_code for secret in secrets]

    assert statuses() == [200, 200]
    if ending == "by hand":
        admin.submit(f"{path}/secret/retire")
    with time_machine.travel(clock.now() + timedelta(days=8 if ending == "in time" else 0)):
        assert statuses() == [401, 200]


def test_a_store_that_orders_name_is_offered_for_mapping_with_a_warning_until_it_is_mapped(admin, client):
    connect("magento")
    store_id, path = make_store("de").id, path_of("magento")
    deliver(client, "magento", "order", magento_order(1, store_id=2))
    page = admin.get(path)
    assert ("store 2 is not mapped" in page.words, page.html.css_first("#store_map-0-theirs").attrs["value"]) == (
        True,
        "2",
    )

    page = admin.submit(path, **settings(**{"store_map-0-theirs": " 2", "store_map-0-ours": store_id}))
    deliver(client, "magento", "order", magento_order(2, store_id=2))
    assert ("is not mapped" in page.words, orders()[1].store_id) == (False, store_id)


@one_database
def test_settings_with_a_mistake_keep_what_was_typed(admin):
    connect("magento")
    typed = settings(name="Typed", admin_url="javascript:1", **{"store_map-0-ours": find_store("default").id})
    page = admin.submit(path_of("magento"), **typed)
    assert errors_of(page).keys() == {"admin_url", "store_map-0-theirs"}
    assert page.html.css_first("#name").attrs["value"] == "Typed"


@one_database
def test_the_merchant_picks_the_statuses_that_mean_shipped(admin):
    connect("woocommerce")
    path = path_of("woocommerce")
    assert errors_of(admin.submit(path, **settings(shipped_statuses="on its way"))).keys() == {"shipped_statuses"}
    admin.submit(path, **settings(shipped_statuses="Completed , wc-shipped,"))
    assert sources_by_code()["woocommerce"].options == {"shipped_statuses": ["completed", "shipped"]}


@one_database
def test_the_merchant_picks_the_hidden_keys_to_keep(admin):
    connect("woocommerce")
    path = path_of("woocommerce")
    assert errors_of(admin.submit(path, **settings(hidden_keys="_serial*"))).keys() == {"hidden_keys"}
    page = admin.submit(path, **settings(hidden_keys="_serial_number , _lot,"))
    assert sources_by_code()["woocommerce"].options["hidden_keys"] == ["_serial_number", "_lot"]
    assert page.html.css_first("#hidden_keys").attrs["value"] == "_serial_number, _lot"


@one_database
def test_woocommerce_says_what_is_at_risk_until_it_has_a_key_and_then_loads_its_history(admin):
    connect("woocommerce")
    path = path_of("woocommerce")
    assert "never sends a webhook again" in admin.get(path).words
    assert "The first poll sends the emails that were missed" in admin.get(path).words
    with WooCommerce() as shop:
        shop.orders.append(woo_order(created=LONG_AGO))
        page = admin.submit(f"{path}/polling", api_url=shop.url, **WOO_KEY)
        assert ("The connection works" in page.words, "never sends" in page.words) == (True, False)
        assert WOO_KEY["consumer_secret"] not in page.text + admin.get("/audit").text
        assert "Loading New orders: 0" in admin.submit(f"{path}/history").words
        poll("history")
    assert "Loaded New orders: 1" in admin.get(path).words
    assert "never sends" in admin.submit(f"{path}/polling/stop", confirmed="yes").words


@one_database
def test_credentials_are_tried_kept_for_their_host_and_asked_for_again_for_another(admin):
    connect("magento")
    path = f"{path_of('magento')}/polling"
    with Magento() as shop, Magento() as elsewhere:
        assert errors_of(admin.submit(path, api_url=shop.url, consumer_key="ck")).keys() == {"consumer_secret"}
        assert errors_of(admin.submit(path, api_url=shop.url, access_token="ä t")).keys() == {"access_token"}
        assert "refused the credentials" in admin.submit(path, api_url=shop.url, access_token="wrong").words
        poll()
        assert "Polling Failing" in admin.get(path_of("magento")).words
        assert "Polling Starting" in admin.submit(path, api_url=shop.url, **OAUTH).words
        assert "The connection works" in admin.submit(path, api_url=shop.url).words
        assert errors_of(admin.submit(path, api_url=elsewhere.url)).keys() == {"consumer_key"}
    assert elsewhere.requests == []


def test_deleting_a_source_refuses_its_events_and_keeps_its_orders_and_emails(admin, client):
    make_rule()
    connect("magento")
    path = path_of("magento")
    deliver(client, "magento", "order", magento_order())
    assert "cannot be undone" in admin.get(f"{path}/delete").words
    admin.submit(f"{path}/delete", confirmed="yes")
    assert deliver(client, "magento", "order", magento_order(8)).status_code == 401
    assert (len(orders()), the_email().status, admin.get(path).status_code) == (1, "pending", 404)


@one_database
def test_the_queries_do_not_grow_with_sources_or_deliveries(admin, client):
    connect("magento")
    paths = ["/sources", path_of("magento"), f"{path_of('magento')}/deliveries"]

    def counts_with(numbers):
        for number in numbers:
            deliver(client, "magento", "order", magento_order(number))
            deliver(client, "magento", "order", {"entity_id": number})
            with time_machine.travel(clock.now() - timedelta(days=1)):
                report(placed(), source=f"shop-{number}")
        return [queries_for(admin, path) for path in paths]

    assert counts_with([1]) == counts_with([2, 3, 4])


@one_database
def test_the_form_saves_as_the_set_up_file_does_and_keeps_what_it_does_not_show(admin):
    source = make_source(kind="magento", api_url="https://shop.example")
    sources.set_credentials(source, {"access_token": "t"})
    db.session.commit()
    secret = source.secret_fingerprint
    admin.submit(path_of(source.code), **settings(name="My\tshop"))
    assert (source.name, source.api_url) == ("My shop", "https://shop.example")
    assert (source.credentials(), source.secret_fingerprint) == ({"access_token": "t"}, secret)
