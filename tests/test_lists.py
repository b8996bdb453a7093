"""Blueprints, commands and background tasks are listed by hand. Nothing may be left off its list."""

import re
from pathlib import Path

import pm
from pm.cli import COMMANDS, main
from pm.jobs.background_tasks import BACKGROUND_TASKS
from pm.web import BLUEPRINTS

SOURCE = Path(pm.__file__).parent


def modules_with(pattern, folder):
    found = (path for path in folder.rglob("*.py") if re.search(pattern, path.read_text(), re.MULTILINE))
    return sorted(".".join(path.relative_to(folder).with_suffix("").parts) for path in found)


def test_every_blueprint_is_listed():
    assert sorted(BLUEPRINTS) == modules_with(r"^blueprint = ", SOURCE / "web")


def test_every_command_is_listed_under_its_name():
    assert sorted([*COMMANDS, "__init__"]) == modules_with(r"^@click\.(command|group)", SOURCE / "cli")
    assert [main.get_command(None, name).name for name in main.list_commands(None)] == main.list_commands(None)


def test_every_background_task_is_listed():
    listed = {getattr(task.step, "func", task.step).__module__ for task in BACKGROUND_TASKS.values()}
    assert {f"pm.{name}" for name in modules_with(r"^def (step|due|due_day|unfinished)\(", SOURCE)} == listed
