import logging

import pytest

from pm.app import create_app
from pm.system.logs import without_addresses


@pytest.mark.parametrize(
    "address",
    ["ann@example.com", "o'brien+x@sub.example.co.uk", "jörg@bücher.example", '"a b"@example.com', "a%40example.com"],
)
def test_an_address_of_any_form_is_left_out(address):
    assert without_addresses(f"550 5.1.1 <{address}>: unknown") == "550 5.1.1 <[address]>: unknown"


def test_no_address_reaches_the_log_not_even_in_a_traceback(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.getLogger("pm.matching"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("pm.matching"), "propagate", True)
    create_app({"PM_DATA_DIR": str(tmp_path), "PM_MATCH_LOG": str(tmp_path / "match.log")}, routes=False)
    for name in ("pm.matching", "any.library"):
        logging.getLogger(name).error("Failed for %s", "ann@example.com", exc_info=KeyError("bob@example.com"))
    logging.getLogger("pm.matching").handlers[0].close()
    for log in (capsys.readouterr().err, (tmp_path / "match.log").read_text()):
        assert "Failed for [address]\nKeyError: [address]" in log
        assert "example.com" not in log
