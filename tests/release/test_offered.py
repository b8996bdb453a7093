"""What a release has offered to other programs is offered for good."""

import re
from pathlib import Path

import click
import pytest

from pm import environment
from pm.cli import main
from pm.content import sandbox
from pm.content.checks import VARIABLES
from pm.orders.schema import Event
from pm.outbox.history import log, proof
from pm.rules.hours import SendingHours
from pm.setup.format import Setup
from pm.stores.settings import DEFINITIONS
from pm.web.access import access_to
from tests.support.schemas import fields_of

RELEASED = set(Path(__file__).with_name("offered.txt").read_text().splitlines())
ADMIN_PAGES = ("/login", "/rules", "/log", "/templates", "/settings", "/users", "/rq")


def commands(command=main, path="pm"):
    yield f"command {path}"
    for parameter in command.params:
        for name in parameter.opts if isinstance(parameter, click.Option) else [parameter.human_readable_name]:
            yield f"flag {path} {name}"
            yield from (f"flag {path} {name} {choice}" for choice in getattr(parameter.type, "choices", ()))
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), f"{path} {name}")


def routes(app):
    for rule in app.url_map.iter_rules():
        is_open = not access_to(rule.endpoint).uses_session and not rule.endpoint.endswith("static")
        if is_open or rule.rule.rstrip("/") in ADMIN_PAGES:
            path = re.sub("<.*?>", "*", rule.rule.rstrip("/"))
            yield from (f"route {method} {path}" for method in rule.methods - {"HEAD", "OPTIONS"})


def template_variables(shape=VARIABLES, path=""):
    for name, inner in (shape[0] if isinstance(shape, list) else shape or {}).items():
        yield f"variable {path}{name}"
        yield from template_variables(inner, f"{path}{name}.")


@pytest.fixture
def offered(app):
    variables = set(re.findall(r'"([A-Z]+_[A-Z_]+)"', Path(environment.__file__).read_text())) - {"PM_DEMO_TOKEN"}
    return {
        *commands(),
        *routes(app),
        *template_variables(),
        *(f"setup {path}" for path in fields_of(Setup)),
        *(f"setup rules.email.hours.{key}" for key in SendingHours.read({}).as_stored()),
        *(f"event {path}" for path in fields_of(Event)),
        *(f"filter {name}" for name in ("money", "datetime") if name in sandbox.parse("").env.filters),
        *(f"setting {key}" for key in DEFINITIONS),
        *(f"environment {name}" for name in variables),
        *(f"field log {name}" for name in log.FIELDS),
        *(f"field proof {name}" for name in proof.FIELDS),
    }


@pytest.mark.one_database
def test_nothing_that_was_offered_has_disappeared(offered):
    assert sorted(RELEASED - offered) == []


@pytest.mark.one_database
def test_whatever_is_new_is_put_on_record(offered):
    assert sorted(offered - RELEASED) == [], "Add these lines to offered.txt"
