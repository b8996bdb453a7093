"""What an installation with nothing to send asks of Redis, by Redis's own count."""

import time

from redis import Redis as RedisClient
from rq import Worker

from benchmarks.figures import Figure
from benchmarks.installation import installation
from pm.jobs.scheduler import SCHEDULE_SECONDS
from tests.support.builders import make_rule
from tests.support.servers import Redis, free_port, wait_until


def idle(postgresql, workers=2, seconds=60):
    with (
        Redis() as server,
        installation(postgresql, REDIS_URL=server.url, SMTP_URL=f"smtp://127.0.0.1:{free_port()}") as site,
    ):
        make_rule()
        redis = RedisClient.from_url(server.url)
        for command in ("scheduler", *["worker"] * workers):
            site.start(command)
        wait_until(lambda: Worker.count(redis) == workers and redis.exists("rq:scheduler:scheduled_jobs"), "the start")
        time.sleep(SCHEDULE_SECONDS + 2)  # so that the first run of the minute's job is counted, and the start is not
        redis.config_resetstat()
        time.sleep(seconds)
        commands = redis.info("stats")["total_commands_processed"]
        assert sum(worker.successful_job_count for worker in Worker.all(redis)) >= seconds // 60
    basis = f"{commands} in {seconds} s, from the scheduler and {workers} workers"
    yield Figure("Redis commands a second when idle", commands / seconds, "", basis, at_most=2)
