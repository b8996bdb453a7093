from redis import Redis

from pm.environment import environment
from pm.errors import Mistake


def redis_connection(timeout: float = 10) -> Redis:
    if not (url := environment().redis_url):
        raise Mistake("Set REDIS_URL, such as redis://127.0.0.1:6379, or use `pm up`, which needs none.")
    return Redis.from_url(url, socket_connect_timeout=min(timeout, 5), socket_timeout=timeout)
