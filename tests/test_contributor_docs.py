"""Every path, name and make target that the pages for contributors quote exists."""

import re
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = "\n".join(path.read_text() for path in (ROOT / "pm").rglob("*.py"))
PAGES = ["CONTRIBUTING.md", "docs/architecture.md"]


def exists(quoted):
    """A dotted name is read from `pm` down. A single name is a package, or is a class or a function in `pm`."""
    if target := re.match(r"make (\w+)", quoted):
        return f"\n{target[1]}:" in (ROOT / "Makefile").read_text()
    if re.fullmatch(r"[\w.]+/[\w./-]*|\w+\.(md|toml)", quoted):
        return quoted.startswith("../") or (ROOT / quoted).exists()
    if not re.fullmatch(r"@?[\w.]+", quoted):
        return True  # a command, an address or a piece of code
    name = quoted.removeprefix("@")
    with suppress(ImportError, AttributeError):
        resolve_name(f"pm.{name}")
        return True
    return bool(re.search(rf"^(def|class) {re.escape(name)}\b", SOURCE, re.MULTILINE))


@pytest.mark.parametrize("page", PAGES)
def test_whatever_the_page_quotes_exists(page):
    prose = re.sub("```.*?```", "", (ROOT / page).read_text(), flags=re.DOTALL)
    assert [quoted for quoted in re.findall("`([^`]+)`", prose) if not exists(quoted)] == []


@pytest.mark.parametrize("quoted", ["pm/app.py", "app.create_app", "create_app", "outbox", "make check"])
def test_a_name_that_is_cut_short_does_not_pass(quoted):
    assert exists(quoted)
    assert not exists(quoted[:-1])
