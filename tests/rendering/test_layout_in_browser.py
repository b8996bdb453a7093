import pytest

from tests.support.browser import PHONE, WIDE, check_accessibility
from tests.support.builders import make_rule, make_store, make_template, placed, report, send

pytestmark = pytest.mark.one_database
BODY = f"""<h1>Hello</h1><p>{"Long" * 60} <a href="https://example.com">a link</a></p>
<blockquote><p>A note</p></blockquote><p><a class="button" href="https://example.com">A button</a></p>"""


def test_the_layout_is_readable_in_a_dark_or_a_pale_colour_and_fits_a_phone(mail, chromium):
    make_rule(template=make_template(BODY), optional=True)
    for number, colour in enumerate(("#1f5c4a", "#fd0")):
        report(placed(str(number), store=make_store(f"s{number}", colour=colour, footer="Hof 1\nUlm").code))
    send()
    assert len(mail.received) == 2
    with chromium.new_page() as page:
        for message, viewport, width in zip(mail.received, (WIDE, PHONE), (600, 366), strict=True):
            page.set_viewport_size(viewport)
            page.set_content(message.html)
            check_accessibility(page)
            assert page.locator("table table").bounding_box()["width"] == width
