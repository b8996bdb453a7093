"""Read by `gunicorn wsgi:app` when it starts in this folder."""

import sys
from pathlib import Path

# gunicorn has put this folder first, where a stray secrets.py would stand in for the standard library's.
sys.path.sort(key=lambda entry: Path(entry).resolve() == Path.cwd())

worker_class = "pm.system.gunicorn_worker.Worker"
threads = 4
