"""What the terminal shows while the demo runs: the link, and then each order and each mail as it comes."""

from random import Random
from threading import Event

import httpx
from rich.console import Console
from rich.text import Text
from sqlalchemy import func, select

from pm import clock
from pm.demo.buyers import some_buyer
from pm.demo.checkout import place_order
from pm.demo.inbox import Inbox
from pm.environment import environment
from pm.extensions.database import db
from pm.orders.models import Order
from pm.text import one_line

PAUSE = 0.25  # seconds
_FIRST_ORDERS = (
    ("default", ("SANDER-125",)),
    ("de", ("SOLV-5",)),
    ("default", ("SOLV-5", "OIL-750", "BRUSH-50")),
)
console = Console(stderr=True, soft_wrap=True, highlight=False)


def narrate(stop: Event) -> None:
    news, chance = _News(), Random(3)
    with httpx.Client(base_url=str(environment().base_url), trust_env=False) as web:
        while not _answers(web):
            if stop.wait(PAUSE):
                return
    _greet()
    for store, skus in _FIRST_ORDERS:
        place_order(some_buyer(chance, store), skus)
    while not stop.wait(PAUSE):
        news.tell()


def _answers(web: httpx.Client) -> bool:
    try:
        return web.get("/healthz").is_success
    except httpx.TransportError:
        return False


def _greet() -> None:
    link = f"{environment().base_url}/demo/enter/{environment().demo_token}"
    console.print("\n  [bold]The demo is running.[/] This link signs you in:\n")
    console.print(Text.assemble("      ", (link, "bold cyan underline")))
    console.print("\n  [dim]No mail leaves this machine. Ctrl+C stops the demo and deletes its data.[/]\n")


class _News:
    def __init__(self) -> None:
        self._inbox = Inbox(environment().data_dir)
        self._last_order = db.session.scalar(select(func.max(Order.id))) or 0
        self._last_mail = 0

    def tell(self) -> None:
        # Mail is listed first and printed last, so that none is printed before its order.
        mail_ids = [each for each in self._inbox.ids() if each > self._last_mail]
        arrived = select(Order).where(Order.id > self._last_order, ~Order.loaded).order_by(Order.id)
        for order in db.session.scalars(arrived).all():
            skus = ", ".join(line.sku or line.name for line in order.lines)
            _say("Order arrived", "blue", f"#{order.number} from {order.buyer_name or order.email}", skus)
            self._last_order = order.id
        db.session.close()
        for mail in map(self._inbox.read, mail_ids):
            files = "".join(f" + {name}" for name, _content in mail.files)
            _say("Mail sent", "green", f"“{mail.subject}” to {mail.address}", files)
            self._last_mail = mail.id


def _say(what: str, colour: str, main: str, detail: str) -> None:
    # one_line takes out the control characters with which an order's text could steer the terminal.
    time = (f"  {clock.now().astimezone():%H:%M:%S}  ", "dim")
    console.print(
        Text.assemble(time, (f"{what:15}", f"bold {colour}"), one_line(main), (f"  {one_line(detail)}", "dim"))
    )
