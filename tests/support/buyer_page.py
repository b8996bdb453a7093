import re

LINKED = '<p><a href="{{ order.documents_url }}">Your documents</a></p>'


def links_in(html):
    """The paths of the personal links."""
    return re.findall(r'href="[^"]*?(/my/[^"]+)"', html)
