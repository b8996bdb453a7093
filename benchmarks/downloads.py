"""Ten downloads of one large document at once, while orders come in."""

import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from urllib.request import urlopen

from sqlalchemy import select

from benchmarks.figures import Figure, peak_megabytes, seconds_for
from benchmarks.installation import BEARER, installation
from benchmarks.message import order_placed
from pm.documents.actions import add_file
from pm.documents.pdfs import MEGABYTE
from pm.extensions.database import db
from pm.orders.models import Order
from pm.rendering.links import Link, PersonalLinks
from tests.support.builders import PDF, make_document, make_rule, placed, report

CLIENTS = 10
_numbers = count(2_000_000)


def downloads(postgresql, megabytes=200):
    with installation(postgresql) as site:
        small, large = _file_urls(f"http://127.0.0.1:{site.port}", megabytes)
        web = site.serve("web")
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(_download, [small] * 4 * CLIENTS))  # so that each process has loaded its code
            idle = [_post_order(site) for _ in range(20)]
            before, waits = _peak_of_workers(web), []
            running = [pool.submit(_download, large) for _ in range(CLIENTS)]
            while not all(each.done() for each in running):
                waits.append(_post_order(site))
        assert all(large.endswith(each.result()) for each in running)
        added = _peak_of_workers(web) - before
    yield Figure(
        f"{CLIENTS} downloads of {megabytes} MB at once: memory added", added, " MB", f"to {before:.0f} MB", at_most=100
    )
    medians = (
        f"{len(waits)} orders, median {1000 * median(waits):.0f} ms against {1000 * median(idle):.0f} ms when idle"
    )
    yield Figure("The slowest order taken in meanwhile", max(waits), " s", medians, at_most=1)


def _file_urls(base_url, megabytes):
    small, manual = make_document(), make_document("manual")
    with TemporaryFile() as file:
        file.write(PDF)
        file.writelines(os.urandom(MEGABYTE) for _ in range(megabytes))  # which the database cannot compress
        file.truncate(megabytes * MEGABYTE)
        add_file(manual, "", "manual.pdf", file)
    rule = make_rule(document_kinds=["safety"])
    report(placed())
    links = PersonalLinks.of(base_url, Link.to(db.session.scalars(select(Order)).one(), rule.id, "en"))
    urls = [links.file_url(each.revisions[-1].sha256, ()) for each in (small, manual)]
    db.session.commit()
    return urls


def _download(url):
    with urlopen(url) as reply:
        return hashlib.file_digest(reply, "sha256").hexdigest()


def _post_order(site):
    time.sleep(0.05)
    post = partial(site.http.post, "/api/v1/events", json=order_placed(next(_numbers)), headers=BEARER)
    return seconds_for(lambda: post().raise_for_status())


def _peak_of_workers(web):
    return sum(map(peak_megabytes, Path(f"/proc/{web.pid}/task/{web.pid}/children").read_text().split()))
