import json
import time

import pytest
from sqlalchemy.exc import OperationalError

from pm.extensions.encryption import encrypt
from tests.support.admin import counting_queries
from tests.support.builders import line, make_source, make_store, order, placed, report, secret_of, set_settings
from tests.support.embed import EMBED_SECRET, make_embedding_shop, token_for

HTML = "<p>Register your Product SOLV-5.</p>"
BLOCKS = {"html": HTML, "blocks": [{"rule": "solvents", "html": HTML}]}
NOTHING = {"html": "", "blocks": []}


@pytest.fixture(autouse=True)
def shop(app):
    return make_embedding_shop()


def ask(client, *orders, secret=None, data=None):
    headers = {"Authorization": f"Bearer {secret or secret_of()}"}
    return client.post("/api/v1/success-blocks", data=data or json.dumps({"orders": orders}), headers=headers)


def embed(client, token):
    return client.post("/api/v1/embed", data=token, content_type="text/plain")


def test_a_whole_order_gets_its_blocks_and_nothing_is_written(client):
    with counting_queries() as statements:
        response = ask(client, order())
    assert (response.status_code, response.json) == (200, BLOCKS)
    assert {statement.split()[0] for statement in statements} == {"SELECT"}


def test_an_id_is_looked_up_in_the_callers_source_only_and_a_number_is_no_id(client):
    report(placed("7", number="1001"))
    make_source("other", kind="magento")
    assert ask(client, {"id": 7}).json == BLOCKS
    assert ask(client, {"id": "1001"}, {"id": "nul\0"}).json == NOTHING
    assert ask(client, {"id": "7"}, secret=secret_of("other")).json == NOTHING


@pytest.mark.one_database
class TestForAServer:
    def test_more_orders_take_no_more_queries(self, client):
        report(*(placed(str(number)) for number in range(20)))
        counts = []
        for size in (1, 1, 20):
            with counting_queries() as statements:
                ask(client, *({"id": number} for number in range(size)))
            counts.append(len(statements))
        assert counts[1] == counts[2]

    def test_a_platforms_store_goes_by_its_map_and_else_falls_back(self, client):
        off = make_store("closed")
        make_source("magento", kind="magento", store_map={"2": off.id})
        set_settings(off, enabled="off")
        assert ask(client, order(store=2), secret=secret_of("magento")).json == NOTHING
        assert ask(client, order(store=9), secret=secret_of("magento")).json == BLOCKS

    def test_only_the_sources_own_secret_opens_it(self, client):
        assert [ask(client, order(), secret=secret).status_code for secret in ("wrong", EMBED_SECRET)] == [401, 401]

    def test_bad_input_and_input_past_a_limit_get_an_error_that_names_it(self, client):
        many_lines = [line(id=str(number)) for number in range(5_001)]
        for data, status, words in [
            ("{", 400, "not valid JSON"),
            ("[" * 65 + "]" * 65, 400, "limit of 64"),
            (" " * (5 * 1024 * 1024 + 1), 413, "5 MB"),
            (json.dumps({"orders": [{"id": 1}] * 501}), 413, "limit of 500"),
            ("{}", 422, "orders: Field required"),
            (json.dumps({"orders": [order(store="nowhere")]}), 422, "orders[0].store"),
            (json.dumps({"orders": [order(lines=many_lines)]}), 422, "5000"),
        ]:
            response = ask(client, data=data)
            assert (response.status_code, response.mimetype) == (status, "application/problem+json")
            assert words in response.json["detail"]

    @pytest.mark.parametrize("step", ["callers.source_with_secret", "success_blocks.blocks_for"])
    @pytest.mark.parametrize("error", [OperationalError("", (), Exception("down")), KeyError("down")])
    def test_any_failure_gives_an_empty_answer_and_is_logged(self, client, monkeypatch, caplog, step, error):
        def fail(*_):
            raise error

        monkeypatch.setattr(f"pm.web.api.{step}", fail)
        response = ask(client, order())
        assert (response.status_code, response.json) == (200, NOTHING)
        assert "down" in caplog.text


@pytest.mark.one_database
class TestForTheEmbed:
    def test_a_token_with_the_whole_order_gets_its_blocks_on_any_site(self, client):
        response = embed(client, token_for(order(total=39.8)))
        assert (response.status_code, response.json) == (200, BLOCKS)
        assert response.headers["Access-Control-Allow-Origin"] == "*"

    def test_a_token_with_an_id_is_told_to_ask_again_until_the_order_has_come(self, client):
        token = token_for({"id": "1001"})
        early = embed(client, token)
        report(placed("1001"))
        late = embed(client, token)
        assert [(early.status_code, early.json), (late.status_code, late.json)] == [(202, NOTHING), (200, BLOCKS)]

    def test_a_shops_clock_may_be_a_little_ahead(self, client):
        assert embed(client, token_for(order(), age=-30, nbf=time.time() + 30)).json == BLOCKS

    def test_an_expiry_and_the_order_or_its_id_are_enough_and_other_claims_do_no_harm(self, client):
        report(placed("1001"))
        make_source("other", encrypted_embed_secret=encrypt("another " + EMBED_SECRET))
        bare = {"iss": None, "iat": None, "orders": None}
        for given in (order(), {"id": "1001"}, "1001", 1001):
            assert embed(client, token_for(order=given, **bare)).json == BLOCKS
        assert embed(client, token_for(order(), aud="pm", sub=7, iss="https://shop.example")).json == BLOCKS
        assert embed(client, token_for(order="1001", secret="another " + EMBED_SECRET, **bare)).json == NOTHING

    def test_sources_that_share_an_embed_secret_are_told_apart_by_iss_alone(self, client):
        make_source("twin", encrypted_embed_secret=encrypt(EMBED_SECRET))
        assert [embed(client, token_for(order(), iss=iss)).status_code for iss in ("shop", None)] == [200, 401]

    def test_a_token_that_is_wrong_in_any_way_is_refused_with_the_cause(self, client):
        make_source("without-embed-secret")
        for token, words in [
            (token_for(order(), secret="x" * 32), "embed secret"),
            (token_for(order(), secret=secret_of() + "\0" * 3), "embed secret"),
            (token_for(order(), iss="without-embed-secret"), "embed secret"),
            (token_for(order(), iss=None, secret="x" * 32), "embed secret"),
            (token_for(orders=None, order_number="1001"), "claim order"),
            (token_for(order(), iat=None, lifetime=960), "15 minutes"),
            (token_for(order(), nbf=time.time() + 600), "clock"),
            (token_for(order(), algorithm="HS512"), "HS256"),
            (token_for(order(), algorithm="none", secret=None), "HS256"),
            (token_for(order(), age=901), "expired"),
            (token_for(order(), lifetime=901), "15 minutes"),
            (token_for(order(), age=3000, lifetime=3600), "15 minutes"),
            (token_for(order(), age=-3600), "clock"),
            (token_for(order(), exp=None), "in seconds"),
            (token_for(order(), iat="today"), "in seconds"),
            (token_for(order(), exp=float("nan")), "expired"),
            ("1001", "not a valid JWT"),
            (b"\xff.\xff.\xff", "not a valid JWT"),
            ("W1tb" * 50_000 + ".e30.", "not a valid JWT"),
            ("e30." + "W1tb" * 50_000 + ".", "not a valid JWT"),
        ]:
            response = embed(client, token)
            assert (response.status_code, words in response.json["detail"]) == (401, True), response.json
            assert response.headers["Access-Control-Allow-Origin"] == "*"

    def test_a_token_in_the_url_is_not_read(self, client):
        assert client.post("/api/v1/embed", query_string={"token": token_for(order())}).status_code == 401

    def test_a_signed_token_with_a_bad_order_names_the_field(self, client):
        response = embed(client, token_for({"number": "1001"}))
        assert (response.status_code, response.json["errors"][0]["field"]) == (422, "orders[0].id")
