"""Makes the database, or brings it up to date."""

from pm.cli._output import tell
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.schema import database_location, is_empty, migrate

SHORTEST_KEY = 16


def install_or_upgrade() -> None:
    """An installation that exists keeps a short key, since its stored secrets depend on it."""
    if (new := is_empty()) and len(environment().secret_key) < SHORTEST_KEY:
        advice = "Make one with: openssl rand -hex 32"
        raise UserError(f"Set SECRET_KEY to a random text of at least {SHORTEST_KEY} characters. {advice}")
    migrate()
    if new and not environment().demo_token:
        tell(f"Made a new installation in {database_location()}. To use another, set PM_DATA_DIR or DATABASE_URL.")
