"""The demo's shop, mail sink and inbox. Its routes exist only under `pm up --demo`."""

import sys

from flask import Flask

from pm.web import blueprints_of


def init_demo(app: Flask) -> None:
    for blueprint in blueprints_of(sys.modules[__name__]):
        app.register_blueprint(blueprint)
