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
    "rule": "/rules/1",
    "template": "/templates/1",
    "past-orders": "/past-orders",
    "log": "/log",
    "order": "/orders/1",
    "coverage": "/coverage",
    "documents": "/documents",
    "mailing": "/mailings/new",
    "privacy": "/privacy",
    "users": "/users",
}


def save_small(png, path):
    """A palette makes the file about a third of the size, and the admin has few colours."""
    Image.open(BytesIO(png)).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def main():
    with TemporaryDirectory() as folder, Deployment(Path(folder)) as demo, sync_playwright() as playwright:
        demo.serve("up", "--demo")
        sign_in_link = wait_until(lambda: re.search(r"http\S+/demo/enter/\S+", demo.output()), "the sign-in link")[0]
        browser = playwright.chromium.launch(executable_path=find_chromium())
        page = browser.new_page(base_url=sign_in_link, viewport=WIDE, reduced_motion="reduce")
        page.goto(sign_in_link)
        for name, path in PAGES.items():
            if not page.goto(path, wait_until="networkidle").ok:
                sys.exit(f"The demo has no page {path}.")
            save_small(page.screenshot(), IMAGES / f"{name}.png")
            print(f"docs/images/{name}.png")


if __name__ == "__main__":
    main()
