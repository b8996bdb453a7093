import subprocess
import sys

import pytest

from pm.extensions.database import Model

WITHOUT_ROUTES = """
import sys
from pm.app import create_app
from pm.extensions.database import Model
create_app({"PM_DATA_DIR": sys.argv[1]}, routes=False)
print(*Model.metadata.tables)
"""


@pytest.mark.one_database
@pytest.mark.slow
def test_an_application_without_routes_still_knows_every_table(app, tmp_path):
    tables = subprocess.check_output([sys.executable, "-c", WITHOUT_ROUTES, tmp_path], text=True).split()
    assert set(tables) == set(Model.metadata.tables)
