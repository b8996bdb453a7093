"""Runs the PHP of the shops' packages."""

import subprocess
from pathlib import Path

from tests.support.servers import program

INTEGRATIONS = Path(__file__).parents[2] / "integrations"


def run(name, *arguments, folder=None, stdin=""):
    """The output of php, phpcs or phpunit, which must succeed."""
    command = [program(name), *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
