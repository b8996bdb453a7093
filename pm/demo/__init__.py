"""The demo's shop, mail sink and inbox."""

from flask import Flask


def init_demo(app: Flask) -> None:
    pass
