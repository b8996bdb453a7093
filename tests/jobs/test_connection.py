import pytest
import redis
import trustme

from pm.jobs.connection import is_recent, redis_connection, require_suitable_redis
from pm.jobs.supervisor import Supervisor
from tests.support.commands import pm
from tests.support.servers import Redis, free_port

pytestmark = pytest.mark.one_database


def assert_every_start_says(words):
    for command in (["up", "--port", free_port()], ["worker"], ["scheduler"], ["doctor"]):
        assert words in pm(*command, status=1).output


@pytest.fixture(autouse=True)
def own_signal_handlers(monkeypatch):
    monkeypatch.setattr("pm.cli.up.on_termination", lambda _handler: None)


def test_versions_are_compared_by_their_numbers():
    assert all(map(is_recent, ["6.2.0", "10.0.1", "Valkey server v=8.0.1 sha=00000000:0 malloc=jemalloc-5.3.0"]))
    assert not any(map(is_recent, ["5.0.7", "", "Redis server v=6.0.16 sha=00000000:0 malloc=jemalloc-7.2.1"]))


@pytest.mark.parametrize(("version", "start"), [("6.0.16", ': > "$4"'), ("7.0.15", "exit 1")])
def test_a_redis_on_the_path_that_is_old_or_does_not_start_is_left_alone(tmp_path, monkeypatch, version, start):
    script = f'#!/bin/sh\nif [ "$1" = --version ]; then echo "Redis server v={version}"; else {start}; fi\n'
    (program := tmp_path / "redis-server").write_text(script)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with Supervisor({}).private_redis() as url:
        assert url is None


def test_an_old_redis_in_the_url_is_refused(app, configure, redis_server, monkeypatch):
    monkeypatch.setattr(redis.Redis, "info", lambda *_: {"redis_version": "6.0.16"})
    configure(redis_url=redis_server.url)
    assert_every_start_says("Redis 6.2 or newer is needed, and REDIS_URL leads to 6.0.16.")


def test_a_redis_that_is_only_down_stops_no_start(app, configure):
    configure(redis_url=f"redis://127.0.0.1:{free_port()}")
    assert require_suitable_redis() is None


def test_a_mistyped_option_is_refused(app, configure):
    configure(redis_url=f"redis://127.0.0.1:{free_port()}?ssl_cert_req=none")
    assert_every_start_says("Correct the options after the ? in REDIS_URL.")


def test_an_untrusted_certificate_is_refused_with_two_ways_out_that_work(app, configure, tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(trusted := tmp_path / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "redis.pem")
    with Redis("--tls-port", str(port), "--tls-cert-file", own, "--tls-key-file", own, "--tls-auth-clients", "no"):
        configure(redis_url=f"rediss://127.0.0.1:{port}")
        assert_every_start_says("?ssl_ca_certs=FILE")
        for option in (f"ssl_ca_certs={trusted}", "ssl_cert_reqs=none"):
            configure(redis_url=f"rediss://127.0.0.1:{port}?{option}")
            require_suitable_redis()
            assert redis_connection().ping()


def test_the_doctor_names_a_redis_that_takes_no_jobs(app, configure):
    with Redis("--maxmemory", "1") as full:
        configure(redis_url=full.url)
        assert "used memory > 'maxmemory'" in pm("doctor", status=1).output
