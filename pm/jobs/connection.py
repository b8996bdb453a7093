"""The connection to Redis, and the check that its version and mode are supported."""

import re
import ssl
from typing import Any

from redis import Redis, RedisError

from pm.environment import environment
from pm.errors import UserError

OLDEST_REDIS = "6.2"  # RQ takes its jobs with BLMOVE


def redis_connection(timeout: float = 10, **options: Any) -> Redis:
    if not (url := environment().redis_url):
        raise UserError("Set REDIS_URL, such as redis://127.0.0.1:6379, or use `pm up`, which needs none.")
    return Redis.from_url(url, socket_connect_timeout=min(timeout, 5), socket_timeout=timeout, **options)


def require_suitable_redis() -> None:
    """Refuses a Redis that can never work. One that is only down passes, since it may come back."""
    try:
        with redis_connection(timeout=5, protocol=2) as redis:  # which the oldest speak too
            version = str(redis.info("server")["redis_version"])
    except (TypeError, ValueError):  # their messages could repeat a password
        raise UserError("Correct the options after the ? in REDIS_URL.") from None
    except RedisError as error:
        if isinstance(cause := error.__context__, ssl.SSLCertVerificationError):
            raise UserError(
                f"The certificate of Redis is not trusted: {cause.verify_message.rstrip('.')}. Add to REDIS_URL "
                "?ssl_ca_certs=FILE with that certificate or its authority's, or ?ssl_cert_reqs=none to check none."
            ) from None
        return
    if not is_recent(version):
        raise UserError(
            f"Redis {OLDEST_REDIS} or newer is needed, and REDIS_URL leads to {version}. "
            "Upgrade it, or unset REDIS_URL and use “pm up”."
        )


def is_recent(version: str) -> bool:
    """Compares the first version number in the text."""
    return _numbers(version) >= _numbers(OLDEST_REDIS)


def _numbers(text: str) -> tuple[int, ...]:
    found = re.search(r"(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()
