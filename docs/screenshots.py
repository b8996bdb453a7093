"""Takes the manual's screenshots from a fresh demo. Run it with `make screenshots`."""

import re
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.support.browser import WIDE, find_chromium
from tests.support.deployment import Deployment
from tests.support.servers import wait_until

IMAGES = Path(__file__).with_name("images")
PAGES = {
    "overview": "/",
    "sources": "/sources/new",
    "rule": "/rules/new",
    "template": "/templates/1",
    "past-orders": "/past-orders",
    "log": "/log",
    "coverage": "/coverage",
    "documents": "/documents",
    "mailing": "/mailings/new",
    "privacy": "/privacy",
    "users": "/users",
    "products": "/products",
}
TOUR = {"recall": "Follow the recall", "look": "Open the store", "follow-up": "Open the follow-up"}


def capture(page, name):
    """Saves with 256 colours, which is enough for the admin and keeps the file small."""
    image = Image.open(BytesIO(page.screenshot())).convert("RGB")
    image.quantize(256, Image.Quantize.FASTOCTREE).save(IMAGES / f"{name}.png", optimize=True)


def main():
    with TemporaryDirectory() as folder, Deployment(Path(folder)) as demo, sync_playwright() as playwright:
        demo.serve("up", "--demo")
        sign_in_link = wait_until(lambda: re.search(r"http\S+/demo/enter/\S+", demo.output()), "the sign-in link")[0]
        browser = playwright.chromium.launch(executable_path=find_chromium())
        page = browser.new_page(base_url=sign_in_link, viewport=WIDE, reduced_motion="reduce")
        page.goto(sign_in_link)
        page.goto("/demo")
        stops = {name: page.get_by_role("link", name=label).get_attribute("href") for name, label in TOUR.items()}
        for name, path in (PAGES | stops).items():
            if not page.goto(path, wait_until="networkidle").ok:
                sys.exit(f"The demo has no page {path}.")
            capture(page, name)
        page.goto("/log?status=sent")
        page.locator("tbody a[href^='/orders/']").first.click()
        page.wait_for_load_state("networkidle")
        capture(page, "order")


if __name__ == "__main__":
    main()
