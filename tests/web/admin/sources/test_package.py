from io import BytesIO
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.intake.packages.downloads import DOWNLOADS
from pm.intake.shop_address import start_afresh
from tests.support.packages import Package, read_code
from tests.support.shops import connect

pytestmark = pytest.mark.one_database


@pytest.fixture
def woo(client):
    return Package(client)


def code_on(page):
    return page.html.css_first("#connection-code").text()


@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("woocommerce", "product-messaging/product-messaging.php"),
        ("magento", "registration.php"),
        ("adobe-commerce", "composer.json"),
    ],
)
def test_a_package_downloads_as_its_platform_installs_it(admin, name, member):
    reply = admin.get(f"/sources/packages/{name}.zip")
    assert member in ZipFile(BytesIO(reply.data)).namelist()
    assert f"{name}-{DOWNLOADS[name].version}.zip" in reply.headers["Content-Disposition"]


def test_the_code_is_shown_only_on_request_and_that_is_audited(admin, configure):
    configure(base_url="https://pm.example.com")
    path = f"/sources/{connect('magento').id}"
    code = code_on(admin.post(f"{path}/package/code"))
    content = read_code(code)
    assert (content["url"], content["source"], content["kind"]) == ("https://pm.example.com", "magento", "magento")
    assert code not in admin.get(path).text
    audited = str(db.session.execute(select(AuditEntry.action, AuditEntry.details)).all())
    assert ("showed the connection code" in audited, content["secret"] in audited) == (True, False)


@pytest.mark.parametrize("action", ["code/renew", "disconnect"])
def test_ending_a_code_asks_first(admin, woo, action):
    path = f"/sources/{woo.source.id}/package/{action}"
    admin.post(path)
    assert woo.beat().status_code == 200
    admin.submit(path, confirmed="yes")
    assert woo.beat().status_code == 401


def test_a_source_that_starts_afresh_for_another_shop_takes_nothing_from_the_old_ones_package(woo):
    start_afresh(woo.source)
    db.session.commit()
    assert woo.beat().status_code == 401


def test_the_page_shows_the_version_and_always_offers_ours(admin, woo):
    path = f"/sources/{woo.source.id}"
    woo.beat(version=DOWNLOADS["woocommerce"].version)
    assert "Download version" in admin.get(path).words
    woo.beat(version="0.9 <b>", backlog=3, error="Timed out")
    words = admin.get(path).words
    for expected in ("0.9 <b> · WooCommerce 11.0.1", "Download version", "Timed out"):
        assert expected in words


def test_the_buttons_ask_the_package_for_batches_and_stop_it(admin, woo):
    path = f"/sources/{woo.source.id}"
    woo.beat()
    admin.post(f"{path}/package/orders")
    admin.post(f"{path}/package/products")
    assert [each["kind"] for each in woo.beat().json["requests"]] == ["orders", "products"]
    admin.post(f"{path}/package/orders/stop")
    assert [each["kind"] for each in woo.beat().json["requests"]] == ["products"]
    assert "Loading Products: 0." in admin.get(path).words
