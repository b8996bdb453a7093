import json

import pytest

from pm.extensions.database import db
from tests.support.builders import event, make_rule, make_source, make_store, placed, report
from tests.support.commands import pm

pytestmark = [pytest.mark.usefixtures("app"), pytest.mark.one_database]


def verdicts(*arguments):
    return [each["verdict"] for each in json.loads(pm("explain", *arguments, "--format", "json").stdout)]


def test_each_rule_gets_its_verdict_and_its_words():
    make_rule("invoiced", trigger="invoice.created")
    make_rule("placed")
    report(placed("7", number="#A1001"))
    first, second = json.loads(pm("explain", "a1001", "--format", "json").stdout)
    assert (first["rule"], first["verdict"]) == ("placed", "email")
    assert second == {"rule": "invoiced", "verdict": "awaiting_trigger", "detail": "No invoice has arrived yet."}
    assert pm("explain", "#A1001").stdout.splitlines()[2] == "invoiced  awaiting_trigger  No invoice has arrived yet."


def test_a_number_that_two_sources_share_needs_the_source():
    make_rule()
    report(placed())
    report(placed("1001", "GLUE"), source="outlet")
    assert "Choose one with --source: outlet, shop." in pm("explain", "1001", status=1).stderr
    assert verdicts("1001", "--source", "outlet") == ["sku"]
    assert "There is no source mars" in pm("explain", "1001", "--source", "mars", status=1).stderr


def test_an_order_whose_source_was_deleted_is_still_explained():
    make_rule()
    source = make_source()
    report(placed())
    db.session.delete(source)
    assert verdicts("1001") == ["email"]


def test_a_number_that_two_stores_share_needs_the_shops_id():
    make_store("de")
    make_rule()
    report(placed("a", number="1001"), placed("b", "GLUE", number="1001", store="de"))
    assert "Give the shop's id instead of the number: a, b." in pm("explain", "1001", status=1).stderr
    assert verdicts("b") == ["sku"]
    report(placed("1001"))
    assert "this is the one with that id" in pm("explain", "1001").stderr


def test_an_order_that_never_arrived_is_answered_with_each_sources_last_delivery():
    assert "No order 9 has arrived. No source is connected." in pm("explain", "9", status=1).stderr
    report(placed(), event("invoice.created", "8"))
    make_source("outlet")
    answer = pm("explain", "9", status=1).stderr
    assert "No order 9 has arrived. shop last delivered on " in answer
    assert "outlet has never delivered." in answer
    assert "which waits for the order itself" in pm("explain", "8", status=1).stderr


def test_an_order_without_any_rule_gives_an_empty_list_and_says_why():
    report(placed())
    result = pm("explain", "1001", "--format", "json")
    assert (json.loads(result.stdout), result.stderr) == ([], "Warning: There is no rule yet.\n")
