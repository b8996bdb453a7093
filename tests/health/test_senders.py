import base64

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pm.environment import read_environment
from pm.errors import UserError
from pm.health.senders import check_senders
from tests.support.builders import make_rule, make_store, placed, report, send, set_settings, the_email
from tests.support.commands import pm
from tests.support.resolver import FAILS, SILENT, dns_server

pytestmark = pytest.mark.one_database

DOMAIN, PAGE = "mail.shop.example", "/settings/sender-check"
MICROSOFT = "include:spf.protection.outlook.com"


def key_of(bits):
    key = rsa.RSAPublicNumbers(65537, 2**bits - 1).public_key()
    return "v=DKIM1; p=" + base64.b64encode(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).decode()


@pytest.fixture
def zone(configure):
    with dns_server(records := {"spf.protection.outlook.com": ["v=spf1 ip4:192.0.2.0/24 -all"]}) as address:
        configure(dns_server=address)
        set_settings(sender_email=f"shop@{DOMAIN}")
        yield records


@pytest.fixture
def verdict(zone, configure):
    def of(name, selector="", relay="smtp.office365.com"):
        configure(smtp_url=f"smtp://{relay}")  # only its name is read
        return check_senders(selector)[0].verdicts[name]

    return of


@pytest.mark.parametrize(
    ("records", "state", "to_publish"),
    [
        ([], "faulty", f"v=spf1 {MICROSOFT} ~all"),
        (["site-verification=1", f"V=SPF1 mx {MICROSOFT} -all"], "ok", None),
        (["v=spf1 redirect=other.example"], "ok", None),
        (["v=spf1 mx -all"], "faulty", f"v=spf1 {MICROSOFT} mx -all"),
        ([f"v=spf1 -all {MICROSOFT}"], "faulty", f"v=spf1 {MICROSOFT} -all {MICROSOFT}"),
        (["v=spf1 mx -all", f"v=spf1 {MICROSOFT} -all"], "faulty", f"v=spf1 mx {MICROSOFT} ~all"),
        (["v=spf1 mx +all"], "faulty", f"v=spf1 mx {MICROSOFT} ~all"),
        ([f"v=spf1 {MICROSOFT} +all"], "faulty", f"v=spf1 {MICROSOFT} ~all"),
        ([f"v=spf1 {MICROSOFT} inlcude:other.example -all"], "faulty", None),
        ([f"v=spf1 {MICROSOFT} include:gone..example -all"], "faulty", None),
        ([f"v=spf1 {MICROSOFT} include:{DOMAIN} -all"], "faulty", None),
        ([f"v=spf1 {MICROSOFT}{' a' * 9} -all"], "ok", None),
        ([f"v=spf1 {MICROSOFT}{' a' * 10} -all"], "faulty", None),
        (["v=spf1 include:down.example -all"], "unknown", None),
    ],
)
def test_spf_must_be_one_valid_record_that_names_the_relay(zone, verdict, records, state, to_publish):
    zone |= {DOMAIN: records, "other.example": [f"v=spf1 {MICROSOFT} -all"], "down.example": FAILS}
    found = verdict("SPF")
    assert (found.state, found.to_publish) == (state, to_publish and (DOMAIN, to_publish))


def test_a_relay_with_its_own_envelope_need_not_be_in_spf(zone, verdict):
    zone[DOMAIN] = ["v=spf1 mx -all"]
    assert verdict("SPF", relay="smtp.postmarkapp.com").state == "ok"


@pytest.mark.parametrize(
    ("records", "given", "state"),
    [
        ({"selector1": "v=DKIM1; p=", "selector2": key_of(2048)}, "", "ok"),
        ({"selector1": key_of(512)}, "", "faulty"),
        ({"selector1": key_of(2048)[:200]}, "", "faulty"),
        ({"own": key_of(1024)}, "", "unknown"),
        ({"own": key_of(1024)}, "own", "ok"),
        ({"selector1": key_of(1024)}, "own", "faulty"),
    ],
)
def test_dkim_needs_a_usable_key_and_is_missing_only_if_its_selector_is_known(zone, verdict, records, given, state):
    zone |= {f"{selector}._domainkey.{DOMAIN}": [key] for selector, key in records.items()}
    assert verdict("DKIM", given).state == state


@pytest.mark.parametrize(
    ("name", "records", "state", "publish_at"),
    [
        (DOMAIN, [], "faulty", DOMAIN),
        (DOMAIN, ["v=DMARC1;p=Reject"], "ok", None),
        ("shop.example", ["v=DMARC1; p=none"], "ok", None),
        ("shop.example", ["v=DMARC1; p=never"], "faulty", "shop.example"),
        (DOMAIN, ["v=DMARC1; p=none", "v=DMARC1; p=reject"], "faulty", None),
    ],
)
def test_dmarc_needs_one_policy_here_or_above(zone, verdict, name, records, state, publish_at):
    zone[f"_dmarc.{name}"] = records
    found = verdict("DMARC")
    assert (found.state, found.to_publish) == (state, publish_at and (f"_dmarc.{publish_at}", "v=DMARC1; p=none"))


def test_the_page_and_the_doctor_give_the_record_for_each_senders_domain(mail, zone, admin):
    set_settings(make_store(), sender_email="laden@Bücher.example")
    assert admin.get("/settings/mail-server").html.css(f'a[href="{PAGE}"]')
    zone[f"_dmarc.{DOMAIN}"] = ["v=DMARC1; p=none; x=<b>"]
    page = admin.get(PAGE)
    assert "x=<b>" in page.words
    assert "TXT record for _dmarc.xn--bcher-kva.example" in page.words
    assert "Enter only the selector" in admin.get(PAGE + "?selector=a b").words
    output = pm("doctor", "--dkim-selector", "own", status=1).output  # no worker has run
    assert "TXT record for _dmarc.xn--bcher-kva.example: v=DMARC1; p=none" in output
    assert f"There is no key at own._domainkey.{DOMAIN}" in output


@pytest.mark.parametrize("trouble", [FAILS, SILENT])
def test_a_dns_failure_is_could_not_check_and_holds_no_mail(mail, zone, monkeypatch, trouble):
    monkeypatch.setattr("pm.health.senders.lookup.QUESTION_SECONDS", 0.1)
    zone[DOMAIN] = trouble
    (line,) = (each for each in pm("doctor", status=1).output.splitlines() if "SPF" in each)
    assert (line.split()[0], "Could not check" in line) == ("note", True)
    make_rule()
    report(placed())
    send()
    assert the_email().status == "sent"


def test_a_reserved_domain_is_not_looked_up_in_public_dns(mail, monkeypatch):
    monkeypatch.delattr("pm.health.senders.lookup.Resolver.texts")
    assert check_senders() == [("example.com", {})]


def test_the_dns_server_is_an_ip_address_with_or_without_a_port(tmp_path):
    def read(text):
        return read_environment({"PM_DATA_DIR": str(tmp_path), "PM_DNS_SERVER": text}).dns_server

    assert [*map(read, ("127.0.0.1", "::1", "[::1]:5353"))] == [("127.0.0.1", 53), ("::1", 53), ("::1", 5353)]
    with pytest.raises(UserError, match="PM_DNS_SERVER"):
        read("dns.example")
