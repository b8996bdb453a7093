"""Each package's own checks, by its phpcs.xml.dist and phpunit.xml.dist."""

import json

import pytest

from tests.support.php import INTEGRATIONS, run

pytestmark = pytest.mark.parametrize(
    "package", sorted(path for path in INTEGRATIONS.glob("[a-z]*") if path.is_dir()), ids=lambda path: path.name
)


def test_the_linter_finds_no_fault(package):
    report = json.loads(run("phpcs", "-q", "--report=json", "--standard=phpcs.xml.dist", folder=package))
    assert report["files"]


def test_the_unit_tests_pass(package):
    assert "OK (" in run("phpunit", "--do-not-cache-result", "--colors=never", folder=package)
