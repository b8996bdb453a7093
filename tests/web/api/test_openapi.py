import base64
import hmac
import logging
import re

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from pm.extensions.database import db
from pm.outbox.history import log
from pm.stores.sources import set_package_secret
from tests.support.api import Program
from tests.support.browser import check_width
from tests.support.builders import (
    make_block,
    make_document,
    make_source,
    make_store,
    make_template,
    placed,
    report,
    secret_of,
)
from tests.support.embed import make_embedding_shop
from tests.support.recalls import sent_recall

pytestmark = pytest.mark.one_database

CHECKS = [
    schemathesis.checks.not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
EXAMPLES = 4  # for each of some sixty routes, valid and invalid

SOURCE_OF = {"/hooks/{code}": {"code": "woocommerce"}, "/hooks/{code}/{entity}": {"code": "magento", "entity": "order"}}


def as_a_shop(request):
    """Signs in every way at once, so that generated bodies get past the door."""
    body = request.body.encode() if isinstance(request.body, str) else request.body or b""
    woocommerce, magento = (
        hmac.digest(secret_of(code).encode(), body, "sha256") for code in ("woocommerce", "magento")
    )
    request.headers["Authorization"] = f"Bearer {secret_of('package' if '/package/' in request.url else 'shop')}"
    request.headers["X-WC-Webhook-Signature"] = base64.b64encode(woocommerce).decode()
    request.headers["X-WC-Webhook-Topic"] = "order.updated"
    request.headers["X-Magento-Signature"] = magento.hex()
    return request


def operations(description, for_tokens):
    found = (each.ok() for each in schemathesis.openapi.from_dict(description).get_all_operations())
    return [each for each in found if ("token" in each.definition.raw.get("security", [{}])[0]) == for_tokens]


def existing_for(path, api):
    """Ids are never given out again, so they depend on the tests that ran before."""
    if not (found := re.match(r"/api/v1/(\w+)/{(\w+)}", path)):
        return {}
    listed = api.items(found[1])
    return {found[2]: "recall" if found[2] == "code" else listed[-1]["id"] if listed else 1}


@pytest.fixture
def description(client):
    return client.get("/api/v1/openapi.json").json


def test_the_description_is_valid_and_has_every_route_for_shops(app, description):
    schemathesis.openapi.from_dict(description).validate()
    assert "ConfirmMailingHeaders" not in description["components"]["schemas"]
    described = {operation["operationId"] for path in description["paths"].values() for operation in path.values()}
    for rule in app.url_map.iter_rules():
        if rule.rule.startswith(("/api/", "/hooks/")):
            view = app.view_functions[rule.endpoint]
            assert view.__name__ in described, f"{rule} declares no Operation"
            assert rule.arguments <= view.operation.parameters.keys(), rule


def test_an_orders_emails_are_described_with_the_fields_that_they_have(client, description):
    make_embedding_shop()
    report(placed("1001"))
    (email,) = client.get("/api/v1/orders/1001/emails", headers={"Authorization": f"Bearer {secret_of()}"}).json
    assert set(email) == set(description["components"]["schemas"]["LogEntry"]["required"]) == set(log.FIELDS)


def test_generated_requests_meet_no_server_error_and_get_the_replies_described(live_server, description, caplog):
    make_embedding_shop()
    make_source("magento", "magento")
    set_package_secret(make_source("woocommerce", "woocommerce"), secret_of("package"))
    db.session.commit()
    accepted = set()
    for operation in operations(description, for_tokens=False):
        has_input = operation.body or operation.path_parameters
        for mode in GenerationMode if has_input else [GenerationMode.POSITIVE]:

            @settings(max_examples=10, phases=[Phase.generate])
            @given(operation.as_strategy(generation_mode=mode))
            def probe(case):
                case.path_parameters = SOURCE_OF.get(case.path, case.path_parameters)
                if case.call_and_validate(base_url=live_server, auth=as_a_shop, checks=CHECKS).status_code < 300:
                    accepted.add(case.path)

            probe()
    assert accepted >= {"/api/v1/events", "/api/v1/success-blocks", "/api/v1/package/rows", *SOURCE_OF}
    # The success page answers a failure with 200, so only the log would show one.
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


def test_generated_requests_with_a_token_meet_no_server_error_and_get_the_replies_described(
    app, mail, live_server, description
):
    sent_recall(keep_proof=True), make_store("recall"), make_document("recall")
    make_template(code="recall"), make_block(code="recall")
    api = Program(app)
    api("POST", "suppressions", {"address": "eve@example.com"}, 201)
    api("POST", "serials?source=shop", data="order,sku,lot\n1,SOLV-5,L1\n")
    api("POST", f"responses/{api.items('responses', rule='recall', group='all')[0]['id']}/answer", {"choice": "repair"})
    accepted = set()
    for operation in sorted(operations(description, for_tokens=True), key=lambda each: each.method == "delete"):

        def call(case):
            headers = {"Authorization": f"Bearer {api.token}", "Idempotency-Key": case.id}
            if case.call_and_validate(base_url=live_server, headers=headers, checks=CHECKS).status_code < 300:
                accepted.add((case.method, case.path))

        # Generated ids and filters find nothing, so one request asks for what is there.
        call(operation.Case(path_parameters=(existing := existing_for(operation.path, api))))
        for mode in GenerationMode:

            @settings(max_examples=EXAMPLES, phases=[Phase.generate])
            @given(operation.as_strategy(generation_mode=mode))
            def probe(case):
                case.path_parameters = existing if case.body else case.path_parameters
                call(case)

            probe()
    assert accepted >= {("GET", each.path) for each in operations(description, for_tokens=True) if each.method == "get"}


def test_the_page_shows_the_routes_and_loads_nothing_from_elsewhere(page):
    page.goto("/api/v1/docs")
    page.get_by_text("Send an email again.").click()
    page.locator("#resend_email").get_by_role("link", name="Changed").click()
    assert "left_out" in page.locator(":target").inner_text()
    check_width(page)
