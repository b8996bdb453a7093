import os
from contextlib import ExitStack

import click

from pm.cli._application import application
from pm.cli._output import tell
from pm.cli.web import address_options, require_free_port
from pm.demo.launch import demo_shop, demo_variables
from pm.environment import environment
from pm.extensions.database import db
from pm.jobs.connection import OLDEST_REDIS, require_suitable_redis
from pm.jobs.signals import on_termination
from pm.jobs.standalone import start_loops
from pm.jobs.supervisor import Supervisor
from pm.jobs.tasks import SEND_QUEUE, TASK_QUEUE, stopping

MAKES_ITS_OWN_APPLICATION = True


@click.command()
@address_options
@click.option("--demo", is_flag=True, help="Run a small made-up shop, which cannot mail anyone.")
def up(host: str, port: int, demo: bool) -> None:
    """Migrate, then run web, workers and scheduler until stopped."""
    on_termination(stopping.set)
    with ExitStack() as stack:
        variables = stack.enter_context(demo_variables(host, port)) if demo else dict(os.environ)
        require_free_port(host, port)
        app = stack.enter_context(application(variables, migrating=True))
        if demo:
            stack.enter_context(demo_shop(app))
        db.session.close()

        if environment().redis_url:
            require_suitable_redis()
        supervisor = Supervisor(variables)
        redis_url = environment().redis_url or stack.enter_context(supervisor.private_redis())
        stack.callback(supervisor.stop)
        if redis_url:
            supervisor.variables["REDIS_URL"] = redis_url
        supervisor.start_pm("web", "--host", host, "--port", str(port))
        if redis_url:
            # A worker for each queue, so that a slow shop or a long load never keeps mail waiting.
            supervisor.start_pm("worker", "--queue", SEND_QUEUE)
            supervisor.start_pm("worker", "--queue", TASK_QUEUE)
            supervisor.start_pm("scheduler")
        else:
            tell(
                "Running without Redis. Installing redis-server would add the RQ dashboard and separate workers. "
                f"It must be {OLDEST_REDIS} or newer."
            )
            for loop in start_loops(app):
                stack.callback(loop.join)
        supervisor.watch()
