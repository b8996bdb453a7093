import logging

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from pm.outbox import log
from tests.support.builders import placed, report, secret_of
from tests.support.embed import make_embedding_shop

CHECKS = [
    schemathesis.checks.not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.fixture
def description(client):
    return client.get("/api/v1/openapi.json").json


@pytest.mark.one_database
def test_the_description_is_valid_and_has_every_route_for_shops(app, description):
    schemathesis.openapi.from_dict(description).validate()
    described = {operation["operationId"] for path in description["paths"].values() for operation in path.values()}
    for rule in app.url_map.iter_rules():
        if rule.rule.startswith(("/api/", "/hooks/")):
            view = app.view_functions[rule.endpoint]
            assert view.__name__ in described, f"{rule} declares no Operation"
            assert rule.arguments <= view.operation.parameters.keys(), rule


@pytest.mark.one_database
def test_an_orders_emails_are_described_with_the_fields_that_they_have(client, description):
    make_embedding_shop()
    report(placed("1001"))
    (email,) = client.get("/api/v1/orders/1001/emails", headers={"Authorization": f"Bearer {secret_of()}"}).json
    assert set(email) == set(description["components"]["schemas"]["LogEntry"]["required"]) == set(log.FIELDS)


def test_generated_requests_meet_no_server_error_and_get_the_replies_described(live_server, description, caplog):
    make_embedding_shop()
    headers = {"Authorization": f"Bearer {secret_of()}"}
    for found in schemathesis.openapi.from_dict(description).get_all_operations():
        operation = found.ok()
        has_input = operation.body or operation.path_parameters
        for mode in GenerationMode if has_input else [GenerationMode.POSITIVE]:

            @settings(max_examples=12, phases=[Phase.generate])
            @given(operation.as_strategy(generation_mode=mode))
            def probe(case):
                case.call_and_validate(base_url=live_server, headers=headers, checks=CHECKS)

            probe()
    # The success page answers a failure with 200, so only the log would show one.
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
