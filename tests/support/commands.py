from click.testing import CliRunner

from pm.cli import main
from pm.extensions.database import db


def pm(*arguments, status=0, input=None):
    """Runs a command in this process, on the test's database."""
    db.session.commit()
    result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
