"""The least that intake could do: one JSON parse and one committed insert, with SQLAlchemy Core."""

import os

from flask import Flask, request
from sqlalchemy import JSON, Column, Integer, MetaData, Table, create_engine

events = Table("bare_events", MetaData(), Column("id", Integer, primary_key=True), Column("body", JSON))


def create_app():
    app, insert = Flask("bare"), events.insert()
    engine = create_engine(os.environ["DATABASE_URL"].replace("postgresql:", "postgresql+psycopg:"))

    @app.post("/api/v1/events")
    def take_event():
        with engine.begin() as connection:
            connection.execute(insert, {"body": request.get_json()})
        return {"queued": 1}, 202

    return app
